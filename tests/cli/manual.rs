//! What the manual says to type, and what is installed with the program.

use crate::support::{Folder, PROJECT, manual};

#[test]
fn every_command_in_the_manual_works() {
    let pages = manual::commands("sh");
    assert!(pages.len() >= 7);
    for page in pages {
        let folder = Folder::new();
        manual::furnish(&folder);
        folder.shell("ff -f lavfi -i testsrc2=320x180:r=30:d=0.5 -f lavfi -i sine=d=0.5 talk.mp4 && ff -i talk.mp4 clip.y4m").ok();
        let _running = folder.start("-i pattern --size 64x36 -o null");
        folder.status();
        for line in page {
            println!("{line}");
            folder.shell(&line).ok();
        }
    }
}

#[test]
fn the_manuals_config_works_and_its_kernels_build() {
    let folder = Folder::new();
    for config in manual::commands("toml") {
        folder.write("c.toml", config.join("\n"));
        folder
            .run("-i pattern --frames 1 -o null --config c.toml")
            .exits(0, "background=blur on");
    }
    let example =
        std::fs::read_to_string(format!("{PROJECT}/kernels/examples/vignette.cl")).unwrap();
    let kernels = manual::blocks("c");
    assert!(example.contains(&kernels[0]));
    for kernel in kernels {
        folder.write("shown.cl", kernel);
        folder
            .run("-i pattern --size 64x36 --frames 1 -o null -f kernel=shown.cl")
            .ok();
    }
}

#[test]
fn man_pages_and_completions_name_the_options() {
    let folder = Folder::new();
    folder.run("man .").ok();
    assert!(
        folder.text("softlens.1").contains("overwrite")
            && folder.text("softlens-ctl-set.1").contains("CHAIN")
    );
    let completed = "source <(softlens completions bash); COMP_WORDS=(softlens --dae); COMP_CWORD=1; _softlens softlens --dae softlens; echo $COMPREPLY";
    assert_eq!(folder.shell(completed).ok().text(), "--daemon");
}

#[test]
fn the_launcher_is_valid_and_its_actions_work() {
    let folder = Folder::new();
    let launcher = format!("{PROJECT}/config/softlens.desktop");
    assert_eq!(
        folder
            .shell(&format!("desktop-file-validate {launcher}"))
            .ok()
            .text(),
        ""
    );
    let _run = folder.start("-i pattern --size 64x36 -f mirror -o null");
    folder.status();
    let text = std::fs::read_to_string(launcher).unwrap();
    let commands: Vec<&str> = text
        .lines()
        .filter_map(|line| line.strip_prefix("Exec="))
        .skip(1)
        .collect();
    let effects = [
        ("state", "paused"),
        ("state", "running"),
        ("filter", "background=blur,mirror"),
    ];
    assert_eq!(commands.len(), effects.len());
    for (command, (key, value)) in commands.into_iter().zip(effects) {
        folder.shell(command).ok();
        folder.wait_for_status(key, value);
    }
}
