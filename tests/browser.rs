//! Debian's Chromium as an application that picks the virtual camera. It runs inside camera-vm.

mod support;

use std::time::{Duration, Instant};

use support::Folder;

/// Logs the cameras, then the colour of each frame in the middle of vivid's first two bars.
const PAGE: &str = r#"<script>
(async () => {
  const cameras = (await navigator.mediaDevices.enumerateDevices()).filter(device => device.kind == "videoinput");
  console.log("cameras: " + cameras.map(camera => camera.label));
  const deviceId = {exact: cameras.find(camera => camera.label == "softlens").deviceId};
  const [track] = (await navigator.mediaDevices.getUserMedia({video: {deviceId}})).getVideoTracks();
  const canvas = new OffscreenCanvas(320, 180).getContext("2d");
  for await (const frame of new MediaStreamTrackProcessor({track}).readable) {
    canvas.drawImage(frame, 0, 0);
    frame.close();
    console.log("pixels: " + [20, 60].map(x => canvas.getImageData(x, 170, 1, 1).data.slice(0, 3)) + ";");
  }
})().catch(error => console.log("page failed: " + error));
</script>"#;

#[test]
fn chromium_lists_the_virtual_camera_and_gets_filtered_frames() {
    let folder = Folder::new();
    folder
        .shell("modprobe -r v4l2loopback && modprobe v4l2loopback card_label=softlens")
        .ok();
    let mut softlens = folder.start("--size 320x180 --fps 5 -f gray -o virtual");
    softlens.wait_to_say("the camera is off");
    folder.write("page.html", PAGE);
    // The guest has only root, for whom Chromium needs --no-sandbox.
    assert!(rustix::process::geteuid().is_root());
    let browser = folder.start_shell(
        "HOME=$PWD exec chromium --no-sandbox --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
         --disable-component-update --disable-sync --user-data-dir=profile --enable-logging=stderr --remote-debugging-port=0 \
         --use-fake-ui-for-media-stream file://$PWD/page.html",
    );
    // White and yellow at three quarters of full brightness, in gray.
    let is_filtered = |line: &str| {
        let levels = line
            .split(';')
            .next()
            .unwrap()
            .split(',')
            .map(|level| level.parse::<u8>());
        levels
            .zip([191, 191, 191, 169, 169, 169])
            .filter(|(seen, level)| seen.as_ref().is_ok_and(|seen| seen.abs_diff(*level) <= 3))
            .count()
            == 6
    };
    let start = Instant::now();
    while browser
        .said()
        .split("pixels: ")
        .skip(1)
        .filter(|line| is_filtered(line))
        .count()
        < 5
    {
        assert!(
            !browser.said().contains("page failed: ") && start.elapsed() < Duration::from_secs(900)
        );
        std::thread::sleep(Duration::from_secs(1));
    }
    browser
        .said()
        .lines()
        .filter(|line| line.contains("CONSOLE"))
        .take(12)
        .for_each(|line| println!("{line}"));
    assert!(softlens.said().contains("switching the camera on"));
}
