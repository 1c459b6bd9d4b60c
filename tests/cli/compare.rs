//! `softlens compare`.

use serde_json::json;

use crate::support::Folder;
use crate::support::video::Y4m;

#[test]
fn it_finds_the_first_and_the_worst_difference() {
    let folder = Folder::new();
    let mut clip = Y4m {
        tags: "W5 H4 Cmono".into(),
        frames: vec![vec![100; 20]; 5],
    };
    folder.write("a.y4m", clip.bytes());
    (clip.frames[1][0], clip.frames[3][7], clip.frames[3][8]) = (101, 94, 103);
    folder.write("b.y4m", clip.bytes());
    assert!(
        folder
            .run("compare a.y4m a.y4m")
            .ok()
            .text()
            .contains("PSNR: inf")
    );
    folder.run("compare a.y4m b.y4m --tolerance 6").ok();
    let verdict = folder
        .run("compare a.y4m b.y4m --tolerance 1 --json --diff d.png")
        .exits(1, "")
        .json();
    assert_eq!(
        (&verdict["worst_error"], &verdict["first_differing_frame"]),
        (&json!(6), &json!(3))
    );
    assert!(
        (verdict["psnr_db"].as_f64().unwrap() - 10.0 * (255.0f64 * 255.0 * 100.0 / 46.0).log10())
            .abs()
            < 1e-9
    );
    assert_eq!(folder.decode("d.png", "gray")[6..10], [0, 255, 127, 0]);
    folder
        .run("compare a.y4m b.y4m --diff d.png")
        .exits(2, "pass -y");
}

#[test]
fn lengths_and_sizes_count_but_packing_does_not() {
    let folder = Folder::new();
    for (name, tags, frames) in [
        ("a", "W6 H4 C422 XCOLORRANGE=FULL", 3),
        ("short", "W6 H4 C422", 2),
        ("wide", "W8 H4 C422", 3),
    ] {
        folder.write(&format!("{name}.y4m"), Y4m::noise(tags, frames).bytes());
    }
    assert_eq!(
        folder
            .run("compare a.y4m short.y4m --json")
            .exits(1, "")
            .json()["first_differing_frame"],
        2
    );
    folder
        .run("compare a.y4m wide.y4m")
        .exits(1, "sizes differ");
    folder.shell("softlens -i a.y4m -f none --output-format uyvy -o raw:- | softlens compare a.y4m - --size 6x4 --input-format uyvy").ok();
}
