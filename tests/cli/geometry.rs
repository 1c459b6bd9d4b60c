//! mirror, rotate, crop and scale.

use crate::support::Folder;
use crate::support::video::{Y4m, mean_difference};

#[test]
fn samples_move_as_they_do_in_ffmpeg() {
    let folder = Folder::new();
    folder.write("in.y4m", Y4m::noise("W70 H38 F25:1 A4:3", 2).bytes());
    for (ours, theirs, tags) in [
        ("mirror", "hflip", "W70 H38 F25:1 Ip A4:3"),
        ("rotate=90", "transpose=clock", "W38 H70 F25:1 Ip A3:4"),
        ("rotate=-90", "transpose=cclock", "W38 H70 F25:1 Ip A3:4"),
        ("rotate=180", "hflip,vflip", "W70 H38 F25:1 Ip A4:3"),
        ("crop=20x10+6+4", "crop=20:10:6:4", "W20 H10 F25:1 Ip A4:3"),
        ("crop=20x12", "crop=20:12", "W20 H12 F25:1 Ip A4:3"),
    ] {
        let result = Y4m::parse(&folder.run(&format!("-i in.y4m -f {ours} -o -")).ok().stdout);
        assert!(
            result.tags.starts_with(tags)
                && result.frames.concat()
                    == folder
                        .shell(&format!("ff -i in.y4m -vf {theirs} -f rawvideo -"))
                        .ok()
                        .stdout,
            "{ours}"
        );
    }
    folder
        .run("-i in.y4m -f crop=20x10+60+0 -o null")
        .exits(2, "outside the 70x38 picture");
    folder
        .run("-i in.y4m -f rotate=45 -o null")
        .exits(2, "multiple of 90");
}

#[test]
fn scaling_is_antialiased_and_keeps_the_shape() {
    let folder = Folder::new();
    let stripes = Y4m {
        tags: "W300 H60 A1:1 Cmono".into(),
        frames: vec![[0, 255].repeat(150 * 60)],
    };
    folder.write("stripes.y4m", stripes.bytes());
    let result = Y4m::parse(
        &folder
            .run("-i stripes.y4m -f scale=70x28,crop=60x28 -o -")
            .ok()
            .stdout,
    );
    assert!(
        result.tags.contains("A2:1")
            && result.frames[0]
                .iter()
                .all(|sample| sample.abs_diff(128) <= 2)
    );

    folder
        .shell("ff -f lavfi -i testsrc2=160x90:d=0.04 in.y4m")
        .ok();
    for size in ["64x36", "400x226"] {
        let theirs = folder.shell(&format!("ff -i in.y4m -vf zscale=s={size}:f=bicubic:param_a=0:param_b=0.5:cin=center:c=center -f rawvideo -")).ok().stdout;
        assert!(
            mean_difference(
                &folder
                    .run(&format!("-i in.y4m -f scale={size} -o raw:-"))
                    .ok()
                    .stdout,
                &theirs
            ) < 0.5,
            "{size}"
        );
    }
}
