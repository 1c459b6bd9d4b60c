//! Browsers that read the real camera through softlens and v4l2loopback. It runs inside camera-vm.

mod support;

use support::browser::{self, Route};
use support::{Folder, Running, wait_until};

fn assert_gets_filtered_frames(start_browser: fn(&Folder, Route) -> Running) {
    let folder = Folder::new();
    wait_until("the module to be free", || {
        folder.shell("modprobe -r v4l2loopback").status == 0
    });
    folder
        .shell("modprobe v4l2loopback card_label=softlens")
        .ok();
    let mut softlens = folder.start("--size 320x180 --fps 5 -f gray -o virtual");
    softlens.wait_to_say("the camera is off");
    let mut browser = start_browser(&folder, Route::Loopback);
    // vivid's first two bars are white and yellow, at three quarters of full brightness.
    browser::wait_to_see(&mut browser, [191, 169]);
    assert!(softlens.said().contains("switching the camera on"));
}

#[test]
fn chromium_gets_filtered_frames() {
    assert_gets_filtered_frames(browser::chromium);
}

#[test]
fn firefox_gets_filtered_frames() {
    assert_gets_filtered_frames(browser::firefox);
}
