//! The size, shape, length and colours of what ffmpeg decodes.

use crate::support::Folder;
use crate::support::video::{Y4m, mean_difference, worst_difference};
use crate::{clip, describe, job};

/// The width and height of the bright part of each frame, as it is shown.
fn bright_boxes(folder: &Folder, name: &str) -> Vec<(usize, usize)> {
    let size = folder.probe(name, "width,height");
    let [width, height] =
        [0, 1].map(|side| size.split(',').nth(side).unwrap().parse::<usize>().unwrap());
    let measure = |frame: &[u8]| {
        let across = frame[height / 2 * width..][..width]
            .iter()
            .filter(|&&level| level > 128)
            .count();
        let down = frame
            .iter()
            .skip(width / 2)
            .step_by(width)
            .filter(|&&level| level > 128)
            .count();
        (across, down)
    };
    folder
        .decode(name, "gray")
        .chunks(width * height)
        .map(measure)
        .collect()
}

/// Makes in.ts of three frames for each size, box and further filters.
fn join_parts(folder: &Folder, parts: &[(&str, &str, &str)]) {
    for (size, square, filters) in parts {
        let picture =
            format!("color=black:{size}:r=10:d=0.3,drawbox={square}:white:fill,{filters}");
        folder
            .shell(&format!(
                "ff -f lavfi -i {picture} -bf 0 -f h264 - >>parts.h264"
            ))
            .ok();
    }
    folder.shell("ff -r 10 -i parts.h264 -c copy in.ts").ok();
}

#[test]
fn each_frame_has_the_pixel_aspect_that_ffmpeg_gives_it() {
    let folder = Folder::new();
    join_parts(
        &folder,
        &[
            ("90x160", "25:60:40:40", "setsar=1"),
            ("90x160", "25:60:40:40", "setsar=2"),
        ],
    );
    // Version 8 gives every frame the same.
    let ffmpeg =
        std::env::var("FFMPEG_UNDER_TEST").map_or("ffmpeg".into(), |folder| folder + "/ffmpeg");
    let listed = folder
        .shell(&format!(
            "{ffmpeg} -i in.ts -vf showinfo -f null - 2>&1 | grep -oP 'sar:\\K[12]'"
        ))
        .ok()
        .text();
    let aspects: Vec<usize> = listed.lines().map(|line| line.parse().unwrap()).collect();
    job(&folder, "-i in.ts -f none -o out.y4m").ok();
    let expected: Vec<_> = aspects
        .iter()
        .map(|aspect| (40, 40 * aspects[0] / aspect))
        .collect();
    assert!(expected.len() == 6 && bright_boxes(&folder, "out.y4m") == expected);
}

#[test]
fn a_square_stays_square_when_the_size_or_format_changes() {
    let folder = Folder::new();
    join_parts(
        &folder,
        &[
            ("90x160", "25:60:40:40", "setsar=1"),
            ("160x90", "60:25:40:40", "setsar=1"),
            ("180x320", "50:120:80:80", "setsar=1,format=yuv444p"),
        ],
    );
    job(&folder, "-i in.ts -f none -o out.y4m -o out.mp4").ok();
    for name in ["out.y4m", "out.mp4"] {
        assert_eq!(folder.probe(name, "width,height"), "90,160");
        let boxes = bright_boxes(&folder, name);
        assert!(
            boxes.len() == 9
                && boxes
                    .iter()
                    .all(|&(across, down)| down > 15 && across.abs_diff(down) <= 2),
            "{boxes:?}"
        );
    }
}

#[test]
fn every_pixel_format_arrives_in_its_own_colours() {
    let folder = Folder::new();
    for options in [
        "-pix_fmt yuv420p",
        "-pix_fmt yuvj422p -c:v mjpeg -q 1",
        "-pix_fmt yuv420p -color_range pc -vf scale=out_range=pc -c:v libvpx-vp9",
        "-pix_fmt yuv422p10le -c:v ffv1",
        "-pix_fmt yuv420p10le -color_range pc -vf scale=out_range=pc -c:v ffv1",
        "-pix_fmt yuv420p -colorspace bt709 -vf scale=out_color_matrix=bt709",
        "-pix_fmt yuv411p -c:v ffv1",
        "-pix_fmt yuva420p -c:v ffv1",
        "-pix_fmt bgr0 -c:v ffv1",
        "-pix_fmt gbrp10le -c:v ffv1",
    ] {
        folder
            .shell(&format!(
                "ff -f lavfi -i color=0x28c83c:32x16:d=0.1,format=rgb24 {options} in.mkv"
            ))
            .ok();
        job(
            &folder,
            "-i in.mkv -f none -y -o out.png -o out.mp4 -o out.webm",
        )
        .ok();
        for name in ["out.png", "out.mp4", "out.webm"] {
            let colour = folder.decode(name, "rgb24");
            assert!(
                worst_difference(&colour[..3], &[40, 200, 60]) <= 4,
                "{options} to {name}: {:?}",
                &colour[..3]
            );
        }
        assert!(
            folder.probe("out.mp4", "pix_fmt").contains("420p")
                && folder.probe("out.webm", "pix_fmt") == "yuv420p"
        );
    }
    for format in ["gray", "gray10le"] {
        folder
            .shell(&format!(
                "ff -f lavfi -i color=0x202020:32x16:d=0.1 -pix_fmt {format} -c:v ffv1 in.mkv"
            ))
            .ok();
        job(&folder, "-i in.mkv -f none -yo out.png").ok();
        assert!(
            folder.decode("out.png", "gray")[0].abs_diff(32) <= 2,
            "{format}"
        );
    }
}

#[test]
fn tiny_frames_come_through_whatever_their_first_bytes() {
    let folder = Folder::new();
    // NUT has shorthands for frames that start as MPEG's do.
    let frames = [[0, 0, 1, 0xb6], [0xff, 0xfb, 7, 7], [0, 0, 1, 9]]
        .map(|start| start.repeat(4))
        .to_vec();
    for size in ["W4 H4", "W16 H1", "W1 H16"] {
        folder.write(
            "in.y4m",
            Y4m {
                tags: format!("{size} F25:1 Cmono"),
                frames: frames.clone(),
            }
            .bytes(),
        );
        folder.shell("ff -i in.y4m -c:v ffv1 in.mkv").ok();
        assert_eq!(
            job(&folder, "-i in.mkv -f none -o raw:-").ok().stdout,
            frames.concat()
        );
    }
}

#[test]
fn a_file_job_keeps_the_picture_and_its_tags() {
    let folder = Folder::new();
    let tags = "-vf setsar=4/3,setfield=bff -flags +ildct -colorspace bt709 -color_primaries bt709 -color_trc bt709";
    let fields = "sample_aspect_ratio,color_space,color_primaries,color_transfer,chroma_location";
    for name in ["in.mp4", "in.mkv", "in.ts"] {
        folder
            .shell(&format!("ff {} {tags} -c:v libx264 {name}", clip(0.4)))
            .ok();
        job(
            &folder,
            &format!("-i {name} -f none -y -o out.mkv -o out.y4m"),
        )
        .ok();
        let result = Y4m::parse(&folder.read("out.y4m"));
        assert!(
            result.tags.contains("F25:1 Ib A4:3")
                && result.frames.concat() == folder.decode(name, "yuv420p"),
            "{name}: {}",
            result.tags
        );
        assert_eq!(
            folder.probe("out.mkv", fields),
            folder.probe(name, fields).lines().next().unwrap()
        );
        assert!(folder.probe("out.mkv", "field_order").starts_with('b'));
    }
}

#[test]
fn a_turned_video_is_turned_once() {
    let folder = Folder::new();
    folder
        .shell(&format!(
            "ff {} plain.mp4 && ff -i plain.mp4 -c copy -metadata:s:v rotate=90 in.mp4",
            clip(0.2)
        ))
        .ok();
    job(&folder, "-i in.mp4 -f none -o out.mp4").ok();
    assert_eq!(folder.probe("out.mp4", "width,height"), "64,96");
    assert!(
        mean_difference(
            &folder.decode("out.mp4", "yuv420p"),
            &folder.decode("in.mp4", "yuv420p")
        ) < 3.0
    );
}

#[test]
fn an_uneven_clip_keeps_its_frames_and_its_length_as_y4m() {
    let folder = Folder::new();
    let uneven = "testsrc2=64x48:r=120:d=3,select='eq(mod(n\\,12)\\,0)+eq(mod(n\\,12)\\,3)+eq(mod(n\\,12)\\,7)'";
    for name in ["in.mp4", "in.mkv", "in.ts"] {
        folder
            .shell(&format!(
                "ff -f lavfi -i \"{uneven}\" -fps_mode passthrough -c:v libx264 {name}"
            ))
            .ok();
        job(&folder, &format!("-i {name} -yo out.y4m")).ok();
        let seconds: f64 = describe(&folder, "out.y4m")["format"]["duration"]
            .as_str()
            .unwrap()
            .parse()
            .unwrap();
        assert!(
            (seconds - 3.0).abs() < 0.05 && Y4m::parse(&folder.read("out.y4m")).frames.len() == 90,
            "{name}: {seconds}"
        );
    }
    folder
        .shell("ff -f lavfi -i testsrc2=64x48:r=30000/1001:d=2 even.mkv")
        .ok();
    assert!(
        Y4m::parse(&job(&folder, "-i even.mkv -o -").ok().stdout)
            .tags
            .contains("F30000:1001")
    );
}

#[test]
fn hdr_is_tone_mapped_for_a_picture_and_tagged_in_a_container() {
    let folder = Folder::new();
    for transfer in ["arib-std-b67", "smpte2084"] {
        let to_hdr = format!(
            "zscale=tin=bt709:pin=bt709:min=gbr:rin=full:t={transfer}:p=bt2020:m=2020_ncl:r=limited:npl=203"
        );
        let tags = format!("-color_trc {transfer} -color_primaries bt2020 -colorspace bt2020nc");
        // It is dark enough to lie below the knee, where the curve changes nothing.
        let red = "color=0x963c3c:34x18:d=0.1,format=gbrp";
        folder
            .shell(&format!(
                "ff -f lavfi -i {red} -vf {to_hdr},format=yuv420p10le {tags} in.mov"
            ))
            .ok();
        job(
            &folder,
            "-i in.mov -f none -y -o out.png -o out.y4m -o out.mp4",
        )
        .exits(0, "tone-mapped");
        for name in ["out.png", "out.y4m", "out.mp4"] {
            let colour = folder.decode(name, "rgb24");
            assert!(
                worst_difference(&colour[..3], &[150, 60, 60]) <= 16,
                "{transfer} to {name}: {:?}",
                &colour[..3]
            );
        }
        assert_eq!(folder.probe("out.mp4", "color_transfer"), "bt709");
        job(&folder, "-i in.mov -f none -yo out.mp4").exits(0, "10-bit samples are rounded to 8");
        assert_eq!(
            folder.probe("out.mp4", "color_space,color_transfer,color_primaries"),
            format!("bt2020nc,{transfer},bt2020")
        );
    }
}

#[test]
fn alpha_is_kept_in_a_picture_and_named_as_lost_elsewhere() {
    let folder = Folder::new();
    let half_clear = "testsrc2=64x48:r=10:d=0.5,format=rgba,colorchannelmixer=aa=0.5";
    for (name, options) in [
        ("in.webm", "-pix_fmt yuva420p -deadline realtime"),
        ("in.png", "-f apng"),
        ("in.mov", "-c:v qtrle"),
    ] {
        folder
            .shell(&format!("ff -f lavfi -i {half_clear} {options} {name}"))
            .ok();
        job(
            &folder,
            &format!("-i {name} -f none -y -o out.png -o out.y4m"),
        )
        .exits(0, "out.y4m: the alpha channel is left out");
        assert!(
            folder.decode("out.png", "rgba")[3].abs_diff(128) <= 2,
            "{name}"
        );
        let result = Y4m::parse(&folder.read("out.y4m"));
        assert!(
            result.frames.len() == 5 && result.tags.contains("F10:1"),
            "{name}: {}",
            result.tags
        );
    }
    // With no output for the alpha, YUV takes no trip through RGB.
    job(&folder, "-i in.webm -f none -o out.yuv").exits(0, "its alpha channel is left out");
    assert!(folder.read("out.yuv") == folder.decode("in.webm", "yuv420p"));
}

#[test]
fn a_size_that_is_ignored_is_named() {
    let folder = Folder::new();
    for name in ["in.mp4", "in.flv", "in.y4m"] {
        folder.shell(&format!("ff {} {name}", clip(0.2))).ok();
        job(&folder, &format!("-i {name} --size 32x32 -o null")).exits(0, "-f scale=32x32");
    }
}
