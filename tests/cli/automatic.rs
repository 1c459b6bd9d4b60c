//! `denoise`, `light`, `follow` and the preset `studio`: their names, and what they do without a model.

use rustix::process::Signal;

use crate::support::video::Y4m;
use crate::support::{Folder, MODEL, figure, wait_until};

const DIM: &str = "-i dim.raw --size 320x180 --input-format rgb24";
const STUDIO: &str = "denoise,light,background=blur,follow";
const COVERED: &str = "the whole picture is covered until there is a model";
const UNLIT: &str = "the light is left as it is until there is a model";
const WIDE: &str = "the view stays wide until there is a model";

fn with_dim_figure() -> Folder {
    let folder = Folder::new();
    let dim: Vec<u8> = figure::rgb().iter().map(|level| level / 3).collect();
    folder.write("dim.raw", dim.repeat(3));
    folder
}

#[test]
fn a_chain_reads_back_in_a_spelling_that_can_be_set_again() {
    let folder = Folder::new();
    let _run = folder.start(&format!("-i pattern --size 64x36 --model {MODEL} -o null"));
    folder.status();
    for (typed, meant) in [
        ("Denoise=1,LIGHT=1.0,follow=2", "denoise,light,follow"),
        (
            "denoise=strength=1.50,light=.5,follow=max_zoom=3",
            "denoise=1.5,light=0.5,follow=3",
        ),
        ("denoise=0,light=0,follow=1", "denoise=0,light=0,follow=1"),
        ("matte=subject=people", "mask"),
        ("mask=Subject=ANY", "mask=subject=any"),
        ("background=subject=any", "background=blur:subject=any"),
        (
            "background=blur:9:subject=any",
            "background=blur:9:subject=any",
        ),
    ] {
        for chain in [typed, meant] {
            folder.run(&format!("ctl set {chain}")).ok();
            assert_eq!(folder.status()["filter"], meant);
        }
    }
    folder.run("ctl preset studio").ok();
    assert_eq!(folder.status()["filter"], STUDIO);
}

#[test]
fn a_bad_value_is_refused_with_its_cause() {
    let folder = with_dim_figure();
    for (chain, saying) in [
        ("denoise=-1", "from 0 to 4"),
        ("denoise=nan", "from 0 to 4"),
        ("denoise=1:2", "has no name"),
        ("denoise=strenght=1", "did you mean 'strength'"),
        ("light=2.1", "from 0 to 2"),
        ("light=bright", "from 0 to 2"),
        ("light=0,5", "with a point"),
        ("follow=0.5", "from 1 to 8"),
        ("follow=inf", "from 1 to 8"),
        ("mask=3", "only a subject"),
        ("mask=subject=cats", "people"),
        ("background=transparent:1", "takes no value"),
        ("background=video:", "the file is missing"),
    ] {
        folder
            .run(&format!("{DIM} -f {chain} -o null"))
            .exits(2, saying);
    }
}

#[test]
fn studio_is_its_four_filters_at_any_size() {
    let folder = Folder::new();
    for tags in [
        "W1 H1 F30:1 C420",
        "W3 H97 F30:1 C422",
        "W65 H2 F30:1 Cmono",
        "W161 H91 F30:1 C420",
    ] {
        folder.write("in.y4m", Y4m::noise(tags, 3).bytes());
        let [preset, chain] = ["--preset studio".into(), format!("-f {STUDIO}")].map(|choice| {
            let done = folder.run(&format!("-i in.y4m --model {MODEL} {choice} -o -"));
            Y4m::parse(&done.ok().stdout)
        });
        assert_eq!(preset.frames.len(), 3);
        assert!(preset == chain, "{tags}");
    }
}

#[test]
fn with_no_model_a_file_is_left_as_it_is_and_each_effect_is_told_once() {
    let folder = with_dim_figure();
    let done = folder
        .run(&format!("{DIM} -f light,follow,light=2,follow=3 -o raw:-"))
        .ok();
    assert!(done.stdout == folder.read("dim.raw"));
    for notice in [UNLIT, WIDE, "cannot fetch the model"] {
        assert_eq!(done.stderr.matches(notice).count(), 1, "{}", done.stderr);
    }
    let lit = folder
        .run(&format!("{DIM} --model {MODEL} -f light -o raw:-"))
        .ok();
    assert!(lit.stdout != done.stdout);

    let said = folder.run(&format!("{DIM} -f denoise -o null")).ok().stderr;
    assert!(!said.contains("model"), "{said}");
}

#[test]
fn with_no_model_a_file_job_that_needs_the_matte_fails() {
    let folder = with_dim_figure();
    for choice in [
        "-f mask",
        "-f background=transparent",
        "-f light,mask",
        "--preset studio",
    ] {
        folder
            .run(&format!("{DIM} {choice} -o out.raw"))
            .exits(1, "cannot fetch the model");
        assert!(!folder.path("out.raw").exists());
    }
}

#[test]
fn with_no_model_a_live_run_does_the_safe_thing_and_each_effect_is_told_once() {
    let folder = with_dim_figure();
    let mut run = folder.start(&format!("{DIM} --loop --realtime -f light,follow -o null"));
    let snapshot = |chain: &str| {
        folder.run(&format!("ctl set {chain}")).ok();
        folder
            .shell("rm -f now.png; softlens ctl snapshot now.png")
            .ok();
        folder.decode("now.png", "rgb24")
    };
    run.wait_to_say(WIDE);
    wait_until("the first frame", || {
        folder.status()["frames"]["delivered"] != 0
    });
    assert!(
        folder
            .read("dim.raw")
            .starts_with(&snapshot("follow,light"))
    );
    for chain in [
        "mask=subject=any",
        "light,background=color:000000:subject=any,follow",
    ] {
        assert_eq!(snapshot(chain).iter().max(), Some(&0), "{chain}");
    }
    folder.run("ctl set none").ok();
    folder.run("ctl preset studio").ok();
    folder.run("ctl reload").ok();

    let said = run.stop(Signal::TERM).ok().stderr;
    for notice in [COVERED, UNLIT, WIDE, "cannot fetch the model"] {
        assert_eq!(said.matches(notice).count(), 1, "{said}");
    }
}
