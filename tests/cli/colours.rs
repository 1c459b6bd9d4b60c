//! Colours and shapes outlast the files that have no tags for them.

use crate::support::Folder;
use crate::support::video::{Y4m, worst_difference};

const GREEN: [u8; 3] = [40, 200, 60];

fn with_green(size: &str) -> Folder {
    let folder = Folder::new();
    folder
        .shell(&format!(
            "ff -f lavfi -i color=0x28c83c:{size},format=rgb24 -frames 1 in.png -frames 1 -q 1 in.jpg"
        ))
        .ok();
    folder
}

#[track_caller]
fn assert_green(folder: &Folder, name: &str) {
    let rgb = folder
        .run(&format!("-i {name} -f none --output-format rgb24 -o raw:-"))
        .ok()
        .stdout;
    assert!(
        worst_difference(&rgb[..3], &GREEN) <= 3,
        "{name} is {:?}",
        &rgb[..3]
    );
}

#[test]
fn an_unusual_matrix_is_tagged_in_a_way_that_players_accept() {
    let folder = with_green("1920x1080");
    for options in [
        "-f none",
        "-f none --fps 30000/1001",
        "-f scale=1440x1080 --fps 60000/1001",
    ] {
        folder.run(&format!("-i in.jpg {options} -yo out.y4m")).ok();
        let result = Y4m::parse(&folder.read("out.y4m"));
        assert!(result.tags.contains("XYUV=601"), "{}", result.tags);
        assert_green(&folder, "out.y4m");
        assert_eq!(
            folder.probe("out.y4m", "color_range,nb_read_frames"),
            "pc,1"
        );
        folder.shell("rm -f 0*.png; mpv --no-config --really-quiet --vo=image --vo-image-format=png out.y4m; test -s 00000001.png").ok();
        let played = folder
            .shell("timeout 20 gst-launch-1.0 -q filesrc location=out.y4m ! y4mdec ! fdsink")
            .ok();
        assert!(played.stdout == result.frames[0], "{}", result.tags);
    }
}

#[test]
fn a_picture_resized_across_720_rows_gets_the_usual_matrix() {
    for (from, to) in [("1280x720", "640x360"), ("640x360", "1280x720")] {
        let folder = with_green(from);
        folder
            .shell(&format!(
                "softlens -i in.png -f none -o - | softlens -i - -f scale={to} -o out.y4m"
            ))
            .ok();
        assert!(!Y4m::parse(&folder.read("out.y4m")).tags.contains("XYUV"));
        assert_green(&folder, "out.y4m");
    }
}

#[test]
fn a_crop_across_720_rows_keeps_its_colours() {
    let folder = with_green("1280x720");
    folder
        .shell("softlens -i in.png -f none -o - | softlens -i - -f crop=64x36 -o out.y4m")
        .ok();
    assert_green(&folder, "out.y4m");
}

#[test]
fn a_png_carries_the_pixel_aspect() {
    let folder = Folder::new();
    folder.write("in.y4m", Y4m::noise("W16 H16 A2:1", 1).bytes());
    folder.run("-i in.y4m -o out.png").ok();
    assert_eq!(
        folder.probe("out.png", "width,sample_aspect_ratio"),
        "16,2:1"
    );
    assert!(
        Y4m::parse(&folder.run("-i out.png -o -").ok().stdout)
            .tags
            .contains("A2:1")
    );
}

#[test]
fn scale_keeps_the_shape_of_an_input_with_no_aspect_tag() {
    let folder = Folder::new();
    folder.write("in.y4m", Y4m::noise("W320 H180", 1).bytes());
    for (size, aspect) in [("224x224", "A16:9"), ("160x90", "A1:1")] {
        let result = Y4m::parse(
            &folder
                .run(&format!("-i in.y4m -f scale={size} -o -"))
                .ok()
                .stdout,
        );
        assert!(result.tags.contains(aspect), "{}", result.tags);
    }
}
