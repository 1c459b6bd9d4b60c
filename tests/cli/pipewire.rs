//! PipeWire in both directions, with GStreamer at the other end.

use rustix::process::Signal;

use crate::support::browser::{self, Route};
use crate::support::pipewire::{PipeWire, wait_for_node};
use crate::support::video::worst_difference;
use crate::support::{Folder, Running, SOFTLENS, counts, wait_until};

/// A camera of one colour, whose description is its node name in capitals.
fn camera(folder: &Folder, name: &str, colour: &str, caps: &str) -> Running {
    let properties = format!(
        "p,media.class=Video/Source,media.role=Camera,node.name={name},node.description={}",
        name.to_uppercase()
    );
    let running = folder.start_shell(&format!(
        "exec gst-launch-1.0 -q videotestsrc is-live=true pattern={colour} ! {caps} ! pipewiresink mode=provide stream-properties={properties}"
    ));
    wait_for_node(folder, name);
    running
}

const SMALL: &str = "video/x-raw,format=YUY2,width=320,height=180,framerate=30/1";

#[track_caller]
fn assert_shows(folder: &Folder, picture: &str, colour: [u8; 3]) {
    let pixels = folder.decode(picture, "rgb24");
    let worst = worst_difference(&pixels, &colour.repeat(pixels.len() / 3));
    assert!(worst <= 3, "{:?} is not {colour:?}", &pixels[..3]);
}

#[track_caller]
fn assert_snapshot(folder: &Folder, colour: [u8; 3]) {
    folder.run("ctl snapshot -y now.png").ok();
    assert_shows(folder, "now.png", colour);
}

fn read_ours(folder: &Folder, frames: u32) -> Vec<u8> {
    let line = format!(
        "gst-launch-1.0 -q pipewiresrc target-object=softlens num-buffers={frames} always-copy=true ! video/x-raw ! fdsink"
    );
    folder.shell(&line).ok().stdout
}

#[test]
fn no_library_is_needed_to_start() {
    let folder = Folder::new();
    let libraries = folder.shell(&format!("ldd {SOFTLENS}")).ok().text();
    assert!(
        libraries.contains("libc.so") && !libraries.contains("pipewire"),
        "{libraries}"
    );

    // The loader stops at a file of that name which is no library.
    folder.write("libpipewire-0.3.so.0", "");
    folder
        .shell("LD_LIBRARY_PATH=. softlens -i pattern --frames 1 -o null")
        .ok();
    folder
        .shell("LD_LIBRARY_PATH=. softlens -i pattern -o pipewire")
        .exits(1, "library cannot be loaded");
    folder
        .run("-i pattern -o pipewire")
        .exits(1, "PipeWire is not running");
    folder
        .run("-i pipewire -o null")
        .exits(1, "PipeWire is not running");
}

#[test]
fn a_reader_gets_the_same_bytes_as_a_file_in_each_format() {
    let folder = Folder::new();
    let _server = PipeWire::start(&folder);
    folder.shell("ff -f lavfi -i testsrc2=320x180 -vf lutyuv=u=90:v=200 -frames 1 -pix_fmt yuv420p in.y4m").ok();
    for format in ["yuyv422", "yuv420p", "nv12"] {
        let job = format!("-i in.y4m -f mirror --output-format {format}");
        let expected = folder.run(&format!("{job} -o raw:-")).ok().stdout;
        let mut run = folder.start(&format!("{job} --loop --fps 29.97 -o pipewire"));
        run.wait_to_say(&format!(
            "PipeWire camera softlens: 320x180 {format} at 30 fps"
        ));
        assert!(read_ours(&folder, 3) == expected.repeat(3), "{format}");
        run.stop(Signal::TERM).ok();
    }
    folder
        .run("-i pattern -o pipewire --output-format rgba")
        .exits(2, "cannot offer rgba");
}

#[test]
fn cameras_are_read_by_name_in_any_format_and_with_padded_rows() {
    let folder = Folder::new();
    let _server = PipeWire::start(&folder);
    let _other = camera(&folder, "my_desk", "blue", SMALL);
    // GStreamer pads these rows to whole words.
    let size = "width=322,height=180,framerate=15/1";
    for caps in ["YUY2", "RGB", "BGRx", "I420", "NV12"]
        .map(|format| format!("video/x-raw,format={format},{size}"))
    {
        let source = camera(&folder, "desk", "red", &caps);
        folder
            .run("-i pipewire:DESK -f none --frames 3 -yo got.png")
            .exits(0, "at 15 fps");
        assert_shows(&folder, "got.png", [255, 0, 0]);
        drop(source);
        wait_until("the camera to go", || {
            !folder.shell("pw-cli ls Node").text().contains("\"desk\"")
        });
    }
    folder
        .run("-i pipewire:attic -o null")
        .exits(1, "no camera named 'attic'");
    assert!(
        folder
            .run("devices")
            .text()
            .contains("pipewire:my_desk  MY_DESK")
    );
}

#[test]
fn the_default_input_is_on_only_for_a_reader_and_off_in_a_pause() {
    let folder = Folder::new();
    let _server = PipeWire::start(&folder);
    let _source = camera(&folder, "desk", "red", SMALL);
    let mut run = folder.start("--daemon -f gray -o virtual");
    run.wait_to_say("PipeWire camera softlens");
    folder.wait_for_status("state", "idle");
    let is_on = || folder.status()["camera"]["on"] == true;
    assert!(!is_on());

    let reader = folder.start_shell("exec gst-launch-1.0 -q pipewiresrc target-object=softlens always-copy=true ! video/x-raw ! fdsink > frames");
    wait_until("frames", || counts(&folder.status())[1] > 3);
    assert!(is_on());
    assert_eq!(folder.status()["readers"][0], "gst-launch-1.0");

    folder.run("ctl pause").ok();
    assert!(!is_on());
    let length = folder.length("frames");
    wait_until("cards", || {
        folder.length("frames") > length + 10 * 320 * 180 * 2
    });
    assert_eq!(
        folder.read("frames")
            [length as usize / (320 * 180 * 2) * (320 * 180 * 2) + 9 * 320 * 180 * 2],
        45
    );
    folder.run("ctl resume").ok();
    wait_until("the camera", is_on);

    drop(reader);
    folder.wait_for_status("state", "idle");
    assert!(!is_on());
}

#[test]
fn a_lost_camera_is_waited_for_and_neither_another_nor_our_own_stands_in() {
    let folder = Folder::new();
    let _server = PipeWire::start(&folder);
    let mut run = folder.start("--daemon -i pipewire -f none -o pipewire --always-on");
    run.wait_to_say("PipeWire camera softlens");
    folder.wait_for_status("state", "waiting");
    folder
        .run("ctl input pipewire:softlens")
        .exits(1, "no camera named");

    let desk = camera(&folder, "desk", "red", SMALL);
    assert_snapshot(&folder, [255, 0, 0]);
    let _attic = camera(&folder, "attic", "blue", SMALL);
    drop(desk);
    folder.wait_for_status("state", "waiting");
    run.wait_to_say("DESK is not there");
    let _desk = camera(&folder, "desk", "green", SMALL);
    assert_snapshot(&folder, [0, 255, 0]);

    folder.run("ctl input pipewire:attic").ok();
    wait_until("the other camera", || {
        folder.status()["camera"]["name"] == "ATTIC" && run.said().contains("ATTIC")
    });
    std::thread::sleep(std::time::Duration::from_millis(300));
    assert_snapshot(&folder, [0, 0, 255]);
    assert!(
        folder
            .run("ctl input")
            .text()
            .contains("pipewire:attic  (ATTIC)  [in use]")
    );
}

#[test]
fn both_ends_survive_restarts_of_pipewire() {
    let folder = Folder::new();
    let mut server = PipeWire::start(&folder);
    let mut source = camera(&folder, "desk", "white", SMALL);
    let run = folder.start("--daemon -i pipewire:desk -f none -o pipewire");
    let mut after_first = None;
    for _ in 0..3 {
        wait_for_node(&folder, "softlens");
        wait_until("a white frame", || {
            read_ours(&folder, 20).ends_with(&[235, 128])
        });
        folder.wait_for_status("state", "idle");
        run.assert_no_leak(*after_first.get_or_insert(run.footprint()));
        drop((server, source));
        server = PipeWire::start(&folder);
        source = camera(&folder, "desk", "white", SMALL);
    }
    run.stop(Signal::TERM).ok();
}

fn assert_gets_filtered_frames_and_the_card(start_browser: fn(&Folder, Route) -> Running) {
    let folder = Folder::new();
    let _server = PipeWire::start(&folder);
    folder
        .shell("ff -f lavfi -i smptebars=1280x2000 -vf crop=1280:720:0:0 -frames 1 bars.png")
        .ok();
    let mut run = folder.start("-i bars.png --loop -f gray -o pipewire");
    run.wait_to_say("PipeWire camera softlens");
    let mut browser = start_browser(&folder, Route::PipeWire);
    // White and yellow at three quarters of full brightness.
    browser::wait_to_see(&mut browser, [191, 169]);
    assert_eq!(folder.status()["in_use"], true);

    folder
        .shell("ff -f lavfi -i color=black:64x36 -frames 1 card.png && softlens ctl pause card.png")
        .ok();
    browser::wait_to_see(&mut browser, [0, 0]);
    browser.stop(Signal::TERM);
}

#[test]
fn chromium_gets_filtered_frames() {
    assert_gets_filtered_frames_and_the_card(browser::chromium);
}

#[test]
fn firefox_gets_filtered_frames() {
    assert_gets_filtered_frames_and_the_card(browser::firefox);
}

#[test]
fn an_idle_camera_takes_a_new_size_before_the_next_call() {
    let folder = Folder::new();
    let _server = PipeWire::start(&folder);
    let _source = camera(&folder, "desk", "white", SMALL);
    folder.write("softlens/config.toml", "filter = 'none'");
    let mut run = folder.start("--daemon -o pipewire");
    run.wait_to_say("softlens: 320x180");
    folder.write("softlens/config.toml", "filter = 'rotate=90'");
    run.wait_to_say("softlens: 180x320");
    assert!(read_ours(&folder, 20).ends_with(&[235, 128]));
}
