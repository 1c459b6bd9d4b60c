//! Input past the stated limits, and memory below them.

use crate::support::Folder;
use crate::support::video::Y4m;

#[test]
fn past_a_limit_the_refusal_is_clear_under_a_memory_cap() {
    let folder = Folder::new();
    let pattern = "softlens -i pattern -o null";
    for (line, status, saying) in [
        ("echo 'YUV4MPEG2 W8193 H8 F1:1' | softlens -i - -o null", 1, "8192x8192"),
        ("(printf 'YUV4MPEG2 '; tr '\\0' X </dev/zero) | softlens -i - -o null", 1, "within 65536 bytes"),
        ("(printf '\\xff\\xd8\\xff\\xda\\0\\2'; cat /dev/zero) | softlens -i - -o null", 1, "128 MB"),
        (&format!("{pattern} --size 99999x99999"), 2, "8192x8192"),
        (&format!("{pattern} -f scale=9000x9"), 2, "8192x8192"),
        (&format!("{pattern} -f {}", "gray,".repeat(65)), 2, "the limit is 64"),
        (&format!("{pattern} --config /dev/zero"), 2, "limit of 1 MB"),
        (&format!("{pattern} -f kernel=/dev/zero"), 2, "limit of 1 MB"),
        (&format!("{pattern} -f background=image:/dev/zero"), 2, "is not a file"),
        (
            "softlens -i /dev/zero --size 8x8 --input-format gray -o null -f background=blur --model /dev/zero",
            1,
            "250145 bytes",
        ),
    ] {
        folder.shell(&format!("ulimit -v 1000000; {line}")).exits(status, saying);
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
        folder.run("-i pattern --config c.toml -o null").exits(2, saying);
    }
}
