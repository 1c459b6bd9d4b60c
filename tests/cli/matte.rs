//! `mask`, `background=transparent` and `subject`, on a drawn figure.

use rustix::process::Signal;

use crate::support::screen::Screen;
use crate::support::video::Y4m;
use crate::support::{Folder, MODEL, figure, wait_until};

const CUT_OUT: &str = "-f background=transparent:subject=any";

fn with_figure() -> Folder {
    let folder = Folder::new();
    folder.write("figure.raw", figure::rgb());
    folder
}

fn job(options: &str) -> String {
    format!("-i figure.raw --size 320x180 --input-format rgb24 --model {MODEL} {options}")
}

fn frames(folder: &Folder, options: &str) -> Vec<u8> {
    folder.run(&job(&format!("{options} -o raw:-"))).ok().stdout
}

#[test]
fn the_mask_is_full_range_gray_for_any_input() {
    let folder = with_figure();
    for format in ["yuv420p", "yuv422p", "yuv444p"] {
        folder
            .run(&job(&format!(
                "-f none --output-format {format} -yo in.y4m"
            )))
            .ok();
        let done = folder.run(&format!(
            "-i in.y4m --model {MODEL} -f mask=subject=any -o -"
        ));
        let mask = Y4m::parse(&done.ok().stdout);
        for tag in ["W320 H180", "Cmono", "XCOLORRANGE=FULL"] {
            assert!(mask.tags.contains(tag), "{}", mask.tags);
        }
        assert_eq!([mask.frames[0][0], mask.frames[0][figure::CHEST]], [0, 255]);
    }
    folder.run(&job("-f mask=subject=any -o mask.png")).ok();
    assert_eq!(folder.probe("mask.png", "pix_fmt"), "gray");
    assert!(folder.decode("mask.png", "gray") == frames(&folder, "-f mask=subject=any"));
}

#[test]
fn a_shape_with_no_face_is_shown_only_for_any_subject() {
    let folder = with_figure();
    for chain in ["mask", "mask=subject=people", "background=color:000000"] {
        let frame = frames(&folder, &format!("-f {chain}"));
        assert_eq!(frame.iter().max(), Some(&0), "{chain}");
    }
    let frame = frames(&folder, "-f background=color:000000:subject=any");
    assert_eq!(frame[..3], [0; 3]);
    assert_eq!(
        frame[3 * figure::CHEST..][..3],
        figure::rgb()[3 * figure::CHEST..][..3]
    );
}

#[test]
fn a_transparent_background_has_the_mask_as_alpha_and_none_of_the_room() {
    let folder = with_figure();
    let mask = frames(&folder, "-f mask=subject=any");
    let rgba = frames(&folder, CUT_OUT);
    assert!(rgba.iter().skip(3).step_by(4).eq(&mask));
    assert!(rgba.chunks(4).all(|pixel| pixel[3] > 0 || pixel == [0; 4]));
    assert_eq!(rgba[4 * figure::CHEST..][..4], [40, 60, 130, 255]);

    let bgra = frames(&folder, &format!("{CUT_OUT} --output-format bgra"));
    let swapped = bgra
        .chunks(4)
        .flat_map(|pixel| [pixel[2], pixel[1], pixel[0], pixel[3]]);
    assert!(swapped.eq(rgba.iter().copied()));
    folder.run(&job(&format!("{CUT_OUT} -o out.png"))).ok();
    assert!(folder.decode("out.png", "rgba") == rgba);
}

#[test]
fn an_output_without_alpha_is_refused_and_no_file_is_lost() {
    let mut folder = with_figure();
    let _screen = Screen::start(&mut folder);
    let files = [
        "kept.png", "out.y4m", "out.mp4", "out.avi", "out.raw", "out.png",
    ];
    for name in files {
        folder.write(name, "old");
    }
    for output in [
        "out.y4m",
        "out.mp4",
        "out.avi",
        "out.raw --output-format yuyv422",
        "out.png --output-format rgb24",
        "kept.png -o out.y4m",
        "-",
        "window",
    ] {
        let done = folder
            .run(&job(&format!("{CUT_OUT} -yo {output}")))
            .exits(2, "cannot hold the alpha");
        assert!(done.stdout.is_empty(), "{output}");
        assert!(!done.stderr.contains("is left out"), "{}", done.stderr);
    }
    for name in files {
        assert_eq!(folder.text(name), "old");
    }
    assert!(!folder.shell("ls").text().contains("partial"));
}

#[test]
fn ctl_refuses_transparency_only_where_it_would_be_lost() {
    for (output, is_taken) in [
        ("out.y4m", false),
        ("out.raw", false),
        ("out.raw --output-format rgba", true),
        ("null", true),
    ] {
        let folder = Folder::new();
        let run = folder.start(&format!(
            "-i pattern --size 64x36 --model {MODEL} --preset call -o {output}"
        ));
        let delivered = || folder.status()["frames"]["delivered"].as_u64().unwrap();
        wait_until("the first frame", || delivered() > 0);
        let done = folder.run("ctl set background=transparent");
        if is_taken {
            done.ok();
            assert_eq!(folder.status()["filter"], "background=transparent");
        } else {
            done.exits(2, "cannot hold the alpha");
            assert_eq!(folder.status()["filter"], "background=blur");
        }
        let before = delivered();
        wait_until("more frames", || delivered() > before + 1);
        run.stop(Signal::TERM).ok();
    }
    with_figure().run(&job(&format!("{CUT_OUT} -o null"))).ok();
}
