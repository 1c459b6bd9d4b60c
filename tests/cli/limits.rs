//! Input past the stated limits, and memory below them.

use rustix::process::Signal;

use crate::support::video::Y4m;
use crate::support::{Folder, MODEL, wait_until};

/// The C library reserves 64 MB of addresses for each arena, so their number must not follow the machine's cores.
fn under_cap(megabytes: u32, arguments: &str) -> String {
    format!(
        "ulimit -c 0 -v {}; MALLOC_ARENA_MAX=1 exec softlens --backend cpu --threads 2 {arguments}",
        1000 * megabytes
    )
}

#[test]
fn long_chains_use_their_memory_again() {
    let folder = Folder::new();
    for (size, filters, count) in [
        ("4096x4096", "rotate=90,blur=3,", 16),
        ("1280x720", "background,", 64),
    ] {
        let chain = filters.repeat(count);
        let job = format!("-i pattern --size {size} --frames 1 -f {chain} --model {MODEL} -o null");
        folder.shell(&under_cap(300, &job)).ok();
    }
}

#[test]
fn a_long_chain_on_opencl_uses_its_images_again() {
    let folder = Folder::new();
    let peak_kilobytes = |count: usize| {
        let chain = "rotate=90,".repeat(count);
        let job = format!(
            "softlens -i pattern --size 2048x2048 --frames 1 -f {chain} --backend opencl -o null"
        );
        folder
            .shell(&format!("/usr/bin/time -f %M -o peak {job}"))
            .ok();
        folder.text("peak").trim().parse::<u64>().unwrap()
    };
    // The first run may compile, which takes memory too.
    peak_kilobytes(3);
    let short = peak_kilobytes(3);
    let long = peak_kilobytes(63);
    assert!(long < short + 60_000, "{short} kB, then {long} kB");
}

#[test]
fn under_any_cap_a_job_succeeds_or_says_that_memory_ran_out() {
    let folder = Folder::new();
    let job = "-i pattern --size 2048x2048 --frames 3 -f rotate=90,blur=3,rotate=90 -o null";
    let mut statuses = Vec::new();
    for megabytes in (30..60).chain((60..=200).step_by(10)) {
        let done = folder.shell(&under_cap(megabytes, job));
        let done = if done.status == 0 {
            done.ok()
        } else {
            done.exits(1, "out of memory")
        };
        statuses.push(done.status);
    }
    assert!(
        statuses.starts_with(&[1]) && statuses.ends_with(&[0]),
        "{statuses:?}"
    );
}

#[test]
fn an_abort_with_memory_to_spare_is_still_an_abort() {
    let folder = Folder::new();
    let mut run = folder.start_shell(&under_cap(1000, "-i pattern --size 64x36 -o null"));
    run.wait_to_say("pattern");
    run.stop(Signal::ABORT).exits(-1, "");
}

#[test]
fn a_daemon_outlives_a_chain_that_does_not_fit() {
    let folder = Folder::new();
    let run = folder.start_shell(&under_cap(
        120,
        "--daemon -i pattern --size 64x36 -f mirror -o null",
    ));
    let delivered = || folder.status()["frames"]["delivered"].as_u64().unwrap();
    wait_until("the first frame", || delivered() > 0);
    folder
        .run("ctl set scale=8192x8192,rotate=90,blur=3,rotate=90,scale=64x36")
        .exits(1, "out of memory");
    assert_eq!(folder.status()["filter"], "mirror");
    folder.run("ctl set gray").ok();
    let before = delivered();
    wait_until("frames to flow again", || delivered() > before);
    run.stop(Signal::TERM).ok();
}

#[test]
fn past_a_limit_the_refusal_is_clear_under_a_memory_cap() {
    let folder = Folder::new();
    let pattern = "softlens -i pattern -o null";
    for (line, status, saying) in [
        (
            "echo 'YUV4MPEG2 W8193 H8 F1:1' | softlens -i - -o null",
            1,
            "8192x8192",
        ),
        (
            "(printf 'YUV4MPEG2 '; tr '\\0' X </dev/zero) | softlens -i - -o null",
            1,
            "within 65536 bytes",
        ),
        (
            "(printf '\\xff\\xd8\\xff\\xda\\0\\2'; cat /dev/zero) | softlens -i - -o null",
            1,
            "128 MB",
        ),
        (&format!("{pattern} --size 99999x99999"), 2, "8192x8192"),
        (&format!("{pattern} -f scale=9000x9"), 2, "8192x8192"),
        (
            &format!("{pattern} -f {}", "gray,".repeat(65)),
            2,
            "the limit is 64",
        ),
        (&format!("{pattern} --config /dev/zero"), 2, "limit of 1 MB"),
        (
            &format!("{pattern} -f kernel=/dev/zero"),
            2,
            "limit of 1 MB",
        ),
        (
            &format!("{pattern} -f background=image:/dev/zero"),
            2,
            "is not a file",
        ),
        (
            "softlens -i /dev/zero --size 8x8 --input-format gray -o null -f background=blur --model /dev/zero",
            1,
            "250145 bytes",
        ),
    ] {
        folder
            .shell(&format!("ulimit -v 1000000; {line}"))
            .exits(status, saying);
    }
}

#[test]
fn ten_times_the_frames_take_no_more_memory() {
    let folder = Folder::new();
    folder.write("in.y4m", Y4m::noise("W160 H90 F30:1 C420", 10).bytes());
    let [short, long] = [3_000, 30_000].map(|frames| {
        let job = format!("softlens -i in.y4m --loop --frames {frames} -o null --frame-log /dev/null --trace /dev/null --plot p.svg");
        folder.shell(&format!("/usr/bin/time -f %M -o peak {job}")).ok();
        folder.text("peak").trim().parse::<u64>().unwrap()
    });
    assert!(long < short + 4096, "{short} kB, then {long} kB");
}

#[test]
fn a_config_reads_the_same_however_it_was_saved() {
    let folder = Folder::new();
    let outputs = [
        "filter = \"gray,blur=2.0\"\ninput-format = \"yuyv422\"\nsize = \"8x4\"\nbackend = \"cpu\"\nframes = 1\n",
        "\u{feff}\r\n\r\nFILTER='GRAY , Blur=2'\r\n  input_format = 'YUYV'\r\nSize = ' 8X4 '\r\nbackend = 'CPU' # fast\r\nframes = 1.0",
    ]
    .map(|config| {
        folder.write("c.toml", config);
        folder.run("-i pattern --config c.toml -o -").ok().stdout
    });
    assert!(outputs[0] == outputs[1] && Y4m::parse(&outputs[0]).frames[0].len() == 64);
    for (config, saying) in [
        (&b"\xff\xfef\0"[..], "UTF-8"),
        (b"filter = gray", "line 1"),
        ("filter = \u{201c}gray\u{201d}".as_bytes(), "line 1"),
    ] {
        folder.write("c.toml", config);
        folder
            .run("-i pattern --config c.toml -o null")
            .exits(2, saying);
    }
}
