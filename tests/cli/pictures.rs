//! PNG and JPEG pictures.

use crate::support::Folder;
use crate::support::video::{Y4m, worst_difference};

#[test]
fn every_kind_of_png_goes_through_unchanged() {
    let folder = Folder::new();
    for format in ["rgb24", "rgba", "gray", "ya8", "pal8", "monob", "rgb48be"] {
        folder
            .shell(&format!(
                "ff -f lavfi -i testsrc2=34x20,scale=33:19 -frames 1 -pix_fmt {format} in.png"
            ))
            .ok();
        folder
            .shell("cat in.png in.png | softlens -i - -f none -yo OUT.PNG --report r.json")
            .ok();
        let difference = worst_difference(
            &folder.decode("OUT.PNG", "rgba"),
            &folder.decode("in.png", "rgba"),
        );
        assert!(
            difference <= 2 * u8::from(format == "rgb48be")
                && folder.report()["frames"]["delivered"] == 2,
            "{format}"
        );
    }
    folder
        .shell("head -c 200 in.png | softlens -i - -o null")
        .exits(1, "cut off");
}

#[test]
fn a_png_output_is_the_last_frame_or_every_frame() {
    let (folder, clip) = (Folder::new(), Y4m::noise("W9 H5 Cmono", 3));
    folder.write("in.y4m", clip.bytes());
    folder
        .run("-i in.y4m -f none -o last.png -o frame%04d.png")
        .ok();
    assert_eq!(
        (
            folder.decode("last.png", "gray"),
            folder.decode("frame%04d.png", "gray")
        ),
        (clip.frames[2].clone(), clip.frames.concat())
    );
    folder
        .shell("rm frame0001.png; softlens -i in.y4m -o frame%04d.png")
        .exits(2, "frame0002.png exists");
    folder
        .run("-i frame0003.png -yo frame%04d.png")
        .exits(2, "already the input");
}

#[test]
fn a_turned_photo_comes_out_upright() {
    let folder = Folder::new();
    let jpeg = folder
        .shell("ff -f lavfi -i testsrc2=64x32 -frames 1 -f mjpeg -")
        .ok()
        .stdout;
    // One Exif entry: orientation 6, a quarter turn clockwise.
    let exif =
        b"\xff\xe1\0\x22Exif\0\0MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    folder.write("photo.jpg", [&jpeg[..2], exif, &jpeg[2..]].concat());
    assert!(
        Y4m::parse(&folder.run("-i photo.jpg -o -").ok().stdout)
            .tags
            .starts_with("W32 H64")
    );
}
