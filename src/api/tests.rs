//! The library as another program uses it.

#[path = "../../tests/support/figure.rs"]
mod figure;

use super::*;
use crate::frame::{Matrix, Range};

const BACKENDS: [Backend; 2] = [Backend::Cpu, Backend::Opencl];
/// What lies between the rows of a result.
const PADDING: u8 = 0xa5;

fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}

fn applied(filter: &mut Filter, input: &[u8]) -> Vec<u8> {
    let mut result = vec![0; filter.output_bytes()];
    filter.apply(input, &mut result).unwrap();
    result
}

/// The planes of an unpadded frame with `gap` bytes between their rows and none after the last, and their strides.
fn spread(format: VideoFormat, mut frame: &[u8], gap: usize) -> Vec<(Vec<u8>, usize)> {
    let plane = |(row_bytes, rows)| {
        let rows: Vec<&[u8]> = frame
            .split_off(..row_bytes * rows)
            .unwrap()
            .chunks(row_bytes)
            .collect();
        (rows.join(&vec![PADDING; gap][..]), row_bytes + gap)
    };
    format.plane_sizes().map(plane).collect()
}

#[test]
fn frames_of_odd_sizes_get_through_and_wrong_lengths_are_named() {
    for backend in BACKENDS {
        let mut filter = Filter::new("rotate=90", (3, 2), PixelFormat::Gray, backend).unwrap();
        assert_eq!(
            applied(&mut filter, &[1, 2, 3, 4, 5, 6]),
            [4, 1, 5, 2, 6, 3]
        );
        assert_eq!(filter.output_size(), (2, 3));
        let error = filter.apply(&[0; 7], &mut [0; 6]).unwrap_err();
        assert!(error.to_string().contains("input has 7 bytes"));
    }
}

#[test]
fn any_strides_give_the_reference_bytes_and_leave_the_gaps_alone() {
    let mut random = fastrand::Rng::with_seed(2);
    let chains = [
        "none",
        "gray",
        "blur=2",
        "blur=9",
        "mirror",
        "rotate=90",
        "scale=33x21",
        "crop=1x1",
        "zoom=1.3",
        "adjust=warmth=1",
    ];
    for backend in BACKENDS {
        for pixel_format in PixelFormat::all() {
            let size = (random.usize(1..400), random.usize(1..60));
            let format = VideoFormat::new(size, pixel_format).unwrap();
            let mut filter = Filter::with_format("none", format, backend).unwrap();
            let input = noise(format.0.frame_bytes());
            let mut frame = frame::Frame::new(format.0);
            frame.read_from(&mut &input[..]).unwrap();
            for chain in chains {
                filter.set_chain(chain).unwrap();
                let expected = crate::plan::reference::run(&filter.plan, &frame).remove(0);
                assert!(
                    applied(&mut filter, &input) == expected,
                    "{chain} on {format:?}"
                );

                let gap = random.usize(1..70);
                let sources = spread(format, &input, random.usize(..70));
                let mut targets = spread(filter.output_format(), &vec![0; expected.len()], gap);
                let planes: Vec<_> = sources
                    .iter()
                    .map(|(bytes, stride)| Plane {
                        bytes,
                        stride_bytes: *stride,
                    })
                    .collect();
                let mut results: Vec<_> = targets
                    .iter_mut()
                    .map(|(bytes, stride)| PlaneMut {
                        bytes,
                        stride_bytes: *stride,
                    })
                    .collect();
                filter.apply_planes(&planes, &mut results).unwrap();
                assert!(
                    targets == spread(filter.output_format(), &expected, gap),
                    "{chain} on {format:?}"
                );
            }
        }
    }
}

#[test]
fn planes_that_do_not_fit_are_named() {
    let mut filter = Filter::new("mirror", (4, 3), PixelFormat::Gray, Backend::Cpu).unwrap();
    let plane = |stride_bytes| Plane {
        bytes: &[0; 12],
        stride_bytes,
    };
    for (input, cause) in [
        (vec![plane(4); 2], "has 2 planes, but gray has 1"),
        (vec![plane(3)], "a stride of 3 bytes, but its rows have 4"),
        (vec![plane(5)], "12 bytes, but needs 14"),
        (vec![plane(usize::MAX)], "12 bytes, but needs"),
    ] {
        let mut output = [PlaneMut {
            bytes: &mut [0; 12],
            stride_bytes: 4,
        }];
        let error = filter
            .apply_planes(&input, &mut output)
            .unwrap_err()
            .to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn colour_tags_decide_where_black_is_and_come_out_again() {
    for (range, black) in [(Range::Limited, 16), (Range::Full, 0)] {
        let format = VideoFormat::new((1, 1), PixelFormat::Yuv444p)
            .unwrap()
            .with_range(range)
            .with_matrix(Matrix::Bt2020);
        // So many stops double every level.
        let mut filter = Filter::with_format("adjust=exposure=2.2", format, Backend::Cpu).unwrap();
        assert_eq!(
            applied(&mut filter, &[black + 50, 138, 108]),
            [black + 100, 148, 88]
        );
        assert_eq!(filter.output_format(), format);
    }
}

#[test]
fn a_changed_value_gives_the_bytes_of_a_new_filter_and_keeps_the_plan() {
    for backend in BACKENDS {
        let new = |chain: &str| Filter::new(chain, (64, 36), PixelFormat::Nv12, backend).unwrap();
        let input = noise(64 * 54);
        let mut filter = new("adjust,scale=40x20,zoom");
        let plan_id = filter.plan.id;
        let mut before = applied(&mut filter, &input);
        for (name, value) in [
            ("adjust.exposure", 0.5),
            ("zoom", 3.0),
            ("Zoom.X", 0.1),
            ("adjust.warmth", -1.0),
        ] {
            filter.set_value(name, value).unwrap();
            let after = applied(&mut filter, &input);
            assert_ne!(after, before, "{name}");
            assert_eq!(after, applied(&mut new(&filter.chain()), &input), "{name}");
            before = after;
        }
        let chain = "adjust=contrast=2,scale=40x20,zoom=1.1";
        filter.set_chain(chain).unwrap();
        assert_eq!(
            applied(&mut filter, &input),
            applied(&mut new(chain), &input)
        );
        assert_eq!(filter.plan.id, plan_id);
    }
}

#[test]
fn a_change_that_fails_changes_nothing() {
    let mut filter = Filter::new("blur=1,zoom=2", (8, 8), PixelFormat::Gray, Backend::Cpu).unwrap();
    let before = applied(&mut filter, &noise(64));
    for (name, value, cause) in [
        ("zoom", f64::NAN, "from 1 to 16"),
        ("zoom.z", 2.0, "parameter"),
        ("adjust", 1.0, "the chain has no adjust"),
        ("blur", 3.0, "set another chain"),
    ] {
        let error = filter.set_value(name, value).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert!(filter.set_chain("crop=9x9").is_err());
    assert_eq!(filter.chain(), "blur=1,zoom=2");
    assert_eq!(applied(&mut filter, &noise(64)), before);
}

const SIZE: (usize, usize) = (320, 180);

/// A filter for RGB frames of `SIZE`, with the models that `make test` provides.
fn with_models(chain: &str) -> Filter {
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/target/model/selfie_segmentation_landscape.tflite"
    );
    let models = Store::new(Some(path.into()), false);
    let format = VideoFormat::new(SIZE, PixelFormat::Rgb24).unwrap();
    Filter::with_models(chain, format, Backend::Cpu, models).unwrap()
}

#[test]
fn the_mask_is_gray_and_is_the_alpha_of_a_transparent_background() {
    let mut filter = with_models("mask=subject=any");
    let mask = applied(&mut filter, &figure::rgb());
    assert_eq!(mask.len(), SIZE.0 * SIZE.1);
    assert_eq!([mask[0], mask[figure::CHEST]], [0, 255]);

    filter
        .set_chain("background=transparent:subject=any")
        .unwrap();
    assert_eq!(filter.output_bytes(), 4 * mask.len());
    let mut fresh = with_models("background=transparent:subject=any");
    let cut_out = applied(&mut fresh, &figure::rgb());
    assert!(cut_out.iter().skip(3).step_by(4).eq(&mask));
    assert_eq!(cut_out[..4], [0; 4]);
}

#[test]
fn the_time_chooses_the_frame_of_a_video_background() {
    let mut video = b"YUV4MPEG2 W16 H9 F10:1 Cmono XCOLORRANGE=FULL\n".to_vec();
    for level in [0, 50, 100, 150] {
        video.extend(b"FRAME\n");
        video.extend([level; 16 * 9]);
    }
    let file = tempfile::NamedTempFile::with_suffix(".y4m").unwrap();
    std::fs::write(&file, video).unwrap();
    let chain = format!("background=video:{}", file.path().display());
    let room = vec![200; 3 * SIZE.0 * SIZE.1];

    let mut filter = with_models(&chain);
    let levels = [0; 7].map(|_| applied(&mut filter, &room)[0]);
    assert_eq!(levels, [0, 0, 0, 50, 50, 50, 100]);

    let mut filter = with_models(&chain);
    for (milliseconds, level) in [(0, 0), (250, 100), (250, 100), (300, 150), (510, 50)] {
        filter.set_time(std::time::Duration::from_millis(milliseconds));
        assert_eq!(
            applied(&mut filter, &room)[0],
            level,
            "at {milliseconds} ms"
        );
    }
}

#[test]
fn the_automatic_filters_take_new_values_between_frames() {
    let grain = noise(3 * SIZE.0 * SIZE.1);
    let dim_and_noisy: Vec<u8> = figure::rgb()
        .iter()
        .zip(grain)
        .map(|(level, grain)| level / 4 + grain / 32)
        .collect();
    for name in ["denoise", "light"] {
        let mut filter = with_models(name);
        assert!(
            applied(&mut filter, &dim_and_noisy) != dim_and_noisy,
            "{name}"
        );
        filter.set_value(name, 0.0).unwrap();
        assert!(
            applied(&mut filter, &dim_and_noisy) == dim_and_noisy,
            "{name}=0"
        );
    }

    let mut filter = with_models("denoise,light,follow");
    filter.set_value("denoise.strength", 2.0).unwrap();
    filter.set_value("light", 0.5).unwrap();
    filter.set_value("follow.max_zoom", 3.0).unwrap();
    for (name, value) in [("denoise", -1.0), ("light", f64::NAN), ("follow", 0.5)] {
        filter.set_value(name, value).unwrap_err();
    }
    assert_eq!(filter.chain(), "denoise=2,light=0.5,follow=3");
}
