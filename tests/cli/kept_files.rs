//! Files that are not this job's to replace, and names and files as people write them.

use crate::support::video::Y4m;
use crate::support::{FACE_MODEL, Folder, MODEL};

const FIGURES: [&str; 4] = ["--report", "--frame-log", "--trace", "--plot"];

fn with_clip() -> Folder {
    let folder = Folder::new();
    folder.write("in.y4m", Y4m::noise("W64 H48 F25:1", 5).bytes());
    folder
}

#[test]
fn figures_replace_only_an_earlier_file_of_their_own_kind() {
    let folder = with_clip();
    for (first, option) in FIGURES.iter().enumerate() {
        folder.write("figures", "");
        folder
            .run(&format!("-i in.y4m -o null {option} figures"))
            .ok();
        let earlier = folder.read("figures");
        for (second, option) in FIGURES.iter().enumerate() {
            folder.write("figures", &earlier);
            let status = if first == second { 0 } else { 2 };
            folder
                .run(&format!("-i in.y4m -o null {option} figures"))
                .exits(status, "");
        }
        for other in [
            "my notes",
            "{\"version\": 1}",
            "<svg><circle/></svg>",
            "frame,name\n1,me\n",
            "\u{ff}\u{d8}",
        ] {
            folder.write("figures", other);
            folder
                .run(&format!("-i in.y4m -o null {option} figures"))
                .exits(2, "pass -y");
            assert_eq!(folder.text("figures"), other);
        }
        folder
            .run(&format!("-i in.y4m -o null {option} figures -y"))
            .ok();
    }
    folder.write("figures", "my notes");
    folder
        .run("latency --frames 2 --report figures -- cat")
        .exits(2, "not an earlier report");
}

#[test]
fn the_model_is_never_replaced() {
    let folder = with_clip();
    folder.shell(&format!("cp {MODEL} m.tflite")).ok();
    folder
        .run("-i in.y4m -f background --model m.tflite -o null --report m.tflite -y")
        .exits(2, "already the model");
}

#[test]
fn the_face_model_is_never_replaced() {
    let folder = with_clip();
    folder
        .shell(&format!(
            "cp {MODEL} m.tflite; cp {FACE_MODEL} .; ln -s face_*.tflite link.raw"
        ))
        .ok();
    for output in ["-o null --report face_*.tflite", "-o link.raw"] {
        folder
            .run(&format!(
                "-i in.y4m -f background --model m.tflite {output} -y"
            ))
            .exits(2, "already the face model");
    }
    assert!(folder.read("link.raw") == std::fs::read(FACE_MODEL).unwrap());
}

#[test]
fn a_strangers_partial_file_is_left_alone() {
    let folder = with_clip();
    for name in ["out.y4m", "out.mp4", "out.png"] {
        let partial = format!("{name}.partial");
        folder.write(name, "old");
        folder.write(&partial, "a download");
        folder
            .shell(&format!("head -c 10000 in.y4m | softlens -i - -yo {name}"))
            .exits(1, &format!("{name}.2.partial"));
        folder
            .shell(&format!("chmod 600 {name}; softlens -i in.y4m -yo {name}"))
            .ok();
        assert_eq!(folder.text(&partial), "a download");
        assert_eq!(
            folder
                .shell(&format!("stat -c '%n %a' {name} {name}.*.partial"))
                .text(),
            format!("{name} 600")
        );
    }
}

#[test]
fn a_tilde_works_in_every_path_of_the_config() {
    let folder = with_clip();
    let paths = "input = '~/in.y4m'\noutput = ['~/out.y4m', 'raw:~/frames']\nreport = '~/r.json'\nplot = '~/p.svg'";
    folder.write(
        "softlens/config.toml",
        format!("{paths}\nsocket = '~/s.sock'\nloop = true\nrealtime = true"),
    );
    let run = folder.start_shell("export HOME=$PWD; cd softlens; exec softlens");
    crate::support::wait_until("frames", || {
        folder.length("frames") > 0 && folder.length("out.y4m") > 0
    });
    folder.shell("HOME=$PWD softlens ctl quit").ok();
    run.wait().ok();
    assert!(folder.length("r.json") > 0 && folder.length("p.svg") > 0);
}

#[test]
fn a_kernel_may_have_comments_in_any_encoding() {
    let folder = with_clip();
    let kernel = include_bytes!("../../kernels/examples/edges.cl");
    folder.write("clean.cl", kernel);
    folder.write("helper.h", b"/* d\xe9j\xe0 vu */\n");
    folder.write(
        "latin.cl",
        [&b"// caf\xe9\r\n#include \"helper.h\"\n"[..], kernel].concat(),
    );
    let [clean, latin] = ["clean", "latin"].map(|name| {
        folder
            .run(&format!("-i in.y4m -f kernel={name}.cl -o -"))
            .ok()
            .stdout
    });
    assert!(clean == latin);
}
