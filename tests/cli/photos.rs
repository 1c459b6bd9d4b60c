//! Photos as phones save them, and JPEG frames that lack their end marker.

use crate::support::video::{Y4m, mean_difference};
use crate::support::{Folder, MODEL, counts};

fn jpeg(folder: &Folder, size: &str) -> Vec<u8> {
    folder
        .shell(&format!(
            "ff -f lavfi -i testsrc2={size} -frames 1 -q 2 -pix_fmt yuvj422p -f mjpeg -"
        ))
        .ok()
        .stdout
}

/// Exif's form of one number.
fn tiff(tag: u16, value: u16) -> Vec<u8> {
    [
        &b"MM\0*\0\0\0\x08\0\x01"[..],
        &tag.to_be_bytes(),
        b"\0\x03\0\0\0\x01",
        &value.to_be_bytes(),
        &[0; 6],
    ]
    .concat()
}

fn with_segment(jpeg: &[u8], marker: u8, parts: [&[u8]; 2]) -> Vec<u8> {
    let body = parts.concat();
    [
        &jpeg[..2],
        &[0xff, marker],
        &(body.len() as u16 + 2).to_be_bytes(),
        &body,
        &jpeg[2..],
    ]
    .concat()
}

fn with_orientation(jpeg: &[u8], orientation: u16) -> Vec<u8> {
    with_segment(jpeg, 0xe1, [b"Exif\0\0", &tiff(0x0112, orientation)])
}

fn png_with_orientation(png: &[u8], orientation: u16) -> Vec<u8> {
    const HEADER_END: usize = 33;
    let chunk = [&b"eXIf"[..], &tiff(0x0112, orientation)].concat();
    let sum = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(&chunk);
    [
        &png[..HEADER_END],
        &(chunk.len() as u32 - 4).to_be_bytes(),
        &chunk,
        &sum.to_be_bytes(),
        &png[HEADER_END..],
    ]
    .concat()
}

#[test]
fn every_orientation_comes_out_upright_under_any_name_and_from_a_pipe() {
    let folder = Folder::new();
    folder.write("plain.jpg", jpeg(&folder, "64x32"));
    folder.shell("ff -i plain.jpg plain.png").ok();
    let turns = [
        "null",
        "hflip",
        "hflip,vflip",
        "vflip",
        "transpose=0",
        "transpose=1",
        "transpose=3",
        "transpose=2",
    ];
    for (turn, orientation) in turns.iter().zip(1..) {
        let expected = folder
            .shell(&format!(
                "ff -i plain.png -vf {turn} -pix_fmt rgb24 -f rawvideo -"
            ))
            .ok()
            .stdout;
        let photos = [
            with_orientation(&folder.read("plain.jpg"), orientation),
            png_with_orientation(&folder.read("plain.png"), orientation),
        ];
        for photo in photos {
            folder.write("photo.mp4", photo);
            for input in ["softlens -i photo.mp4", "cat photo.mp4 | softlens -i -"] {
                let result = folder
                    .shell(&format!("{input} -f none --output-format rgb24 -o raw:-"))
                    .ok()
                    .stdout;
                assert!(mean_difference(&result, &expected) < 8.0, "{turn}");
            }
        }
    }
}

#[test]
fn appended_pictures_are_no_frames() {
    let folder = Folder::new();
    let photo = with_orientation(&jpeg(&folder, "64x32"), 6);
    let small = jpeg(&folder, "16x8");
    let indexed = with_segment(&photo, 0xe2, [b"MPF\0", &tiff(0xb001, 3)]);
    let items =
        b"<Container:Item Item:Mime=\"image/jpeg\"/><Container:Item Item:Mime=\"image/jpeg\"/>";
    let listed = with_segment(&photo, 0xe1, [b"http://ns.adobe.com/xap/1.0/\0", items]);
    for file in [
        [&indexed[..], &small, &with_orientation(&small, 6)].concat(),
        [&listed[..], &small].concat(),
        [
            &photo[..],
            b"a maker's trailer",
            &small,
            b"\0\0\0\x18ftyp and a video\xff\xd8\xff\xe0\x7f\x7f",
        ]
        .concat(),
    ] {
        folder.write("photo", &file);
        folder.write("two", file.repeat(2));
        for (name, count) in [("photo", 1), ("two", 2)] {
            let result = Y4m::parse(
                &folder
                    .shell(&format!("cat {name} | softlens -i - -o -"))
                    .ok()
                    .stdout,
            );
            assert!(
                result.tags.starts_with("W32 H64") && result.frames.len() == count,
                "{}",
                result.frames.len()
            );
        }
    }
}

#[test]
fn a_frame_with_all_its_blocks_is_whole_without_its_end_marker() {
    let folder = Folder::new();
    let whole = jpeg(&folder, "160x120");
    let unmarked = &whole[..whole.len() - 2];
    folder.write(
        "in.mjpeg",
        [
            unmarked,
            &whole,
            unmarked,
            &whole[..whole.len() - 40],
            unmarked,
        ]
        .concat(),
    );
    let frames = Y4m::parse(
        &folder
            .run("-i in.mjpeg -f none -o - --report r.json")
            .ok()
            .stdout,
    )
    .frames;
    assert_eq!(counts(&folder.report()), [5, 4, 0, 1]);
    assert!(frames.iter().all(|frame| *frame == frames[0]));
    folder.write("cut.mjpeg", &whole[..whole.len() - 40]);
    folder.run("-i cut.mjpeg -o null").exits(1, "cut off");
}

#[test]
fn a_video_as_the_backdrop_is_named_as_still() {
    let folder = Folder::new();
    folder
        .shell("ff -f lavfi -i testsrc2=64x48:d=0.2 beach.mp4 -frames 1 beach.png")
        .ok();
    let _run = folder.start(&format!("-i pattern --size 64x36 -o null --model {MODEL}"));
    folder.status();
    folder
        .run("ctl set background=image:beach.mp4")
        .exits(0, "only its first frame");
    assert_eq!(
        folder.run("ctl set background=image:beach.png").ok().stderr,
        ""
    );
    folder
        .run(&format!(
            "-i beach.png -o null --model {MODEL} -f background=image:beach.mp4"
        ))
        .exits(0, "only its first frame");
}

#[test]
fn a_stream_with_exif_in_its_first_frame_keeps_the_others() {
    let folder = Folder::new();
    let frame = jpeg(&folder, "64x32");
    let frames = [with_orientation(&frame, 1), frame.clone(), frame];
    folder.write("in.mjpeg", frames.join(&b"\r\n--frame\r\n\r\n"[..]));
    assert_eq!(
        Y4m::parse(&folder.run("-i in.mjpeg -o -").ok().stdout)
            .frames
            .len(),
        3
    );
}

#[test]
fn fill_bytes_do_not_hide_the_orientation() {
    let folder = Folder::new();
    let photo = with_orientation(&jpeg(&folder, "64x32"), 6);
    folder.write("in.jpg", [&photo[..2], &[0xff, 0xff], &photo[2..]].concat());
    assert!(
        Y4m::parse(&folder.run("-i in.jpg -o -").ok().stdout)
            .tags
            .starts_with("W32 H64")
    );
}
