//! Tracks, chapters and tags are kept where the container can hold them, and named where it cannot.

use crate::support::Folder;
use crate::{clip, codecs, describe, job, under_test};

/// in.mkv has a video, sound, subtitles, a second video, a font, a chapter and tags.
fn with_everything() -> Folder {
    let folder = Folder::new();
    folder.write("words.srt", "1\n00:00:00,200 --> 00:00:00,800\nhello\n");
    folder.write("font.ttf", "letters");
    folder.write("about", ";FFMETADATA1\ntitle=A talk\nspeaker=$(me)\n[CHAPTER]\nTIMEBASE=1/1000\nSTART=0\nEND=900\ntitle=one\n");
    let tracks = "-map 0 -map 1 -map 2 -map 0 -map_metadata 3 -c:a aac -metadata:s:a language=deu";
    let font = "-attach font.ttf -metadata:s:t mimetype=application/x-truetype-font";
    folder
        .shell(&format!(
            "ff {} -i words.srt -i about {tracks} {font} in.mkv",
            clip(1.0)
        ))
        .ok();
    folder
}

fn tag(description: &serde_json::Value, key: &str) -> Option<String> {
    let tags = description["tags"].as_object()?;
    Some(
        tags.iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(key))?
            .1
            .as_str()?
            .into(),
    )
}

#[test]
fn each_container_keeps_what_it_can_and_names_the_rest() {
    let folder = with_everything();
    for (extension, kept, lost) in [
        ("mkv", &["h264", "aac", "ass", "h264", "ttf"][..], &[][..]),
        (
            "mp4",
            &["h264", "aac", "mov_text", "h264", "bin_data"],
            &["attachment 4"],
        ),
        (
            "mov",
            &["h264", "aac", "mov_text", "h264", "bin_data"],
            &["attachment 4"],
        ),
        (
            "webm",
            &["vp9", "opus", "webvtt"],
            &["video track 3", "attachment 4"],
        ),
        (
            "avi",
            &["h264", "ac3"],
            &[
                "subtitle track 2",
                "video track 3",
                "the chapters",
                "the tags speaker",
            ],
        ),
        (
            "ts",
            &["h264", "aac", "h264"],
            &[
                "subtitle track 2",
                "the chapters",
                "the tags speaker, title",
            ],
        ),
    ] {
        let name = format!("out.{extension}");
        let said = job(&folder, &format!("-i in.mkv -f gray -o {name}"))
            .ok()
            .stderr;
        assert_eq!(codecs(&folder, &name), kept, "{said}");
        let losses: String = said
            .lines()
            .filter(|line| line.starts_with("warning: left out"))
            .collect();
        assert!(
            lost.iter().all(|part| losses.contains(part)) && lost.is_empty() == losses.is_empty(),
            "{said}"
        );

        let output = describe(&folder, &name);
        if !losses.contains("the chapters") {
            assert_eq!(tag(&output["chapters"][0], "title").unwrap(), "one");
            assert_eq!(tag(&output["format"], "title").unwrap(), "A talk");
            assert_eq!(tag(&output["format"], "speaker").unwrap(), "$(me)");
            assert!(
                folder
                    .shell(&format!("ff -i {name} -map 0:s -f srt -"))
                    .ok()
                    .text()
                    .contains("hello")
            );
        }
        if extension == "mkv" {
            assert_eq!(tag(&output["streams"][1], "language").unwrap(), "deu");
        }
    }
}

#[test]
fn a_part_of_a_recording_keeps_its_subtitles_and_tags() {
    let folder = with_everything();
    for (options, hellos) in [("--frames 22", 1), ("--loop --frames 72", 3)] {
        job(&folder, &format!("-i in.mkv {options} -yo out.mkv")).exits(0, "video track 3");
        assert_eq!(
            folder
                .shell("ff -i out.mkv -map 0:s -f srt -")
                .ok()
                .text()
                .matches("hello")
                .count(),
            hellos
        );
        assert_eq!(
            tag(&describe(&folder, "out.mkv")["format"], "title").unwrap(),
            "A talk"
        );
    }
}

#[test]
fn an_unfiltered_picture_is_never_kept_beside_one_that_hides_the_room() {
    let folder = with_everything();
    job(&folder, "-i in.mkv -f blur=30 -o out.mkv")
        .exits(0, "could show what the chain hides: video track 3");
    assert_eq!(codecs(&folder, "out.mkv"), ["h264", "aac", "ass", "ttf"]);

    folder.shell("ff -i in.mkv -frames:v 1 cover.jpg").ok();
    folder.shell("ff -i in.mkv -i cover.jpg -map 0:0 -map 1 -map_chapters -1 -c copy -disposition:1 attached_pic in.mp4").ok();
    folder
        .shell("ff -i in.mp4 -map 0 -c copy -metadata show=Talks -metadata media_type=9 tagged.mp4")
        .ok();
    job(&folder, "-i tagged.mp4 -f gray -o gray.mp4").exits(0, "the tags media_type");
    job(&folder, "-i in.mp4 -f blur=30 -o blurred.mp4").exits(0, "cover art 1");
    assert_eq!(codecs(&folder, "gray.mp4"), ["h264", "mjpeg"]);
    assert_eq!(codecs(&folder, "blurred.mp4"), ["h264"]);
}

#[test]
fn what_a_pipe_another_speed_or_plain_frames_lose_is_named() {
    let folder = with_everything();
    folder
        .shell(&under_test("cat in.mkv | softlens -i - -o piped.mkv"))
        .exits(0, "not a pipe: audio track 1");
    job(&folder, "-i in.mkv --fps 50 -o fast.mkv").exits(0, "speed: audio track 1");
    job(&folder, "-i in.mkv -o out.y4m")
        .exits(0, "left out: audio track 1 (aac), subtitle track 2");
    job(&folder, "-i - -o redirected.mkv <in.mkv").ok();
    assert_eq!(codecs(&folder, "redirected.mkv").len(), 5);
}

#[test]
fn a_track_that_ffmpeg_cannot_read_does_not_fail_the_job() {
    let folder = Folder::new();
    folder
        .shell(&format!(
            "ff {} -map 0 -map 1 -map 1 -c:a:0 alac -c:a:1 aac -timecode 01:00:00:00 two.mov",
            clip(1.0)
        ))
        .ok();
    let mut file = folder.read("two.mov");
    for at in 0..file.len() - 4 {
        if file[at..].starts_with(b"alac") {
            file[at..at + 4].copy_from_slice(b"apac");
        }
    }
    folder.write("in.mov", file);
    for extension in ["mp4", "mov", "mkv", "webm", "avi", "ts"] {
        let name = format!("out.{extension}");
        job(&folder, &format!("-i in.mov -o {name}")).exits(0, "audio track 1");
        let tracks = describe(&folder, &name)["streams"]
            .as_array()
            .unwrap()
            .clone();
        assert_eq!(
            tracks
                .iter()
                .filter(|track| track["codec_type"] == "audio")
                .count(),
            1
        );
    }
    assert_eq!(
        tag(&describe(&folder, "out.mov")["streams"][0], "timecode").unwrap(),
        "01:00:00:00"
    );
    assert!(
        describe(&folder, "out.mov")["format"]["duration"]
            .as_str()
            .unwrap()
            .starts_with("1.0")
    );
}

#[test]
fn surround_sound_and_odd_rates_reach_every_container() {
    let folder = Folder::new();
    for (name, sound) in [
        ("side.ts", "-af 'pan=5.1(side)|FC=c0' -c:a ac3"),
        ("slow.mkv", "-ar 7350 -c:a pcm_u8"),
    ] {
        folder
            .shell(&format!("ff {} {sound} {name}", clip(1.0)))
            .ok();
        for extension in ["mp4", "mov", "mkv", "webm", "avi", "ts"] {
            job(&folder, &format!("-i {name} -yo out.{extension}")).ok();
            let samples = folder
                .shell(&format!("ff -i out.{extension} -ac 1 -ar 8000 -f s8 -"))
                .ok()
                .stdout;
            assert!(
                samples.len() > 7800 && samples.iter().any(|&sample| sample as i8 > 2),
                "{name} to {extension}"
            );
        }
    }
}

#[test]
fn tracks_keep_their_flags_and_tags() {
    let folder = with_everything();
    folder.shell("ff -i in.mkv -map 0:0 -map 0:2 -map 0:2 -c copy -disposition:0 default -disposition:1 forced -disposition:2 default -metadata:s:0 lens=wide flags.mkv").ok();
    job(&folder, "-i flags.mkv -o out.mkv").ok();
    let [before, after] =
        ["flags.mkv", "out.mkv"].map(|name| describe(&folder, name)["streams"].clone());
    assert!((0..3).all(|track| after[track]["disposition"] == before[track]["disposition"]));
    assert_eq!(tag(&after[0], "lens").unwrap(), "wide");
}

#[test]
fn a_second_pass_needs_no_longer_name_and_no_temporary_folder() {
    let folder = with_everything();
    let name = format!("{}.mp4", "n".repeat(250));
    folder
        .shell(&under_test(&format!(
            "TMPDIR=/nowhere softlens -i in.mkv --loop --frames 40 -o {name}"
        )))
        .ok();
    assert_eq!(codecs(&folder, &name)[..2], ["h264", "aac"]);
    assert_eq!(folder.shell("ls -A | grep -c softlens").text(), "0");
}
