//! Fetching the model, from a server of our own.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

use rustix::process::Signal;

use crate::support::{Folder, MODEL, Running, wait_until};

const CACHED: &str = "softlens/selfie_segmentation_landscape.tflite";

/// Answers one request, and gives the setting that leads to it.
fn serve(status: &'static str, body: Vec<u8>, announced: usize) -> String {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let setting = format!(
        "SOFTLENS_MODEL_URL=http://{}/model",
        server.local_addr().unwrap()
    );
    thread::spawn(move || {
        let mut client = server.accept().unwrap().0;
        BufReader::new(&client)
            .lines()
            .find(|line| line.as_ref().unwrap().is_empty());
        let _ = write!(
            client,
            "HTTP/1.1 {status}\r\nContent-Length: {announced}\r\n\r\n"
        )
        .and_then(|()| client.write_all(&body));
    });
    setting
}

#[test]
fn it_is_fetched_once_and_again_if_the_copy_is_damaged() {
    let (folder, model) = (Folder::new(), std::fs::read(MODEL).unwrap());
    folder.write("in.raw", [0; 4]);
    let job = "softlens -i in.raw --size 2x2 --input-format gray -f background=blur -o null";
    folder
        .shell(&format!(
            "{} {job}",
            serve("200 OK", model.clone(), model.len())
        ))
        .exits(0, "fetching Google's");
    assert!(!folder.shell(job).ok().stderr.contains("fetching"));
    folder.write(CACHED, "half");
    let done = folder
        .shell(&format!(
            "{} softlens model fetch",
            serve("200 OK", model.clone(), model.len())
        ))
        .ok();
    assert!(done.text().ends_with(CACHED) && folder.read(CACHED) == model);
}

#[test]
fn a_bad_download_leaves_nothing_and_says_how_to_do_it_by_hand() {
    let (folder, model) = (Folder::new(), std::fs::read(MODEL).unwrap());
    for (setting, saying) in [
        (String::new(), "cannot fetch the model"),
        (serve("404 Not Found", Vec::new(), 0), "404"),
        (
            serve("200 OK", model[..1000].into(), model.len()),
            "cannot fetch the model",
        ),
        (
            serve("200 OK", vec![0; 1 << 20], 1 << 40),
            "the download is refused",
        ),
    ] {
        let said = folder
            .shell(&format!("{setting} softlens model fetch"))
            .exits(1, saying)
            .stderr;
        assert!(
            said.contains("download http://127.0.0.1") && said.contains(CACHED),
            "{said}"
        );
        assert!(!folder.path("softlens").exists());
    }
}

/// The threads of a run, without those that answer `ctl` for a moment.
fn lasting_threads(run: &Running) -> usize {
    let threads = std::fs::read_dir(format!("/proc/{}/task", run.child.id())).unwrap();
    let names =
        threads.filter_map(|thread| std::fs::read_to_string(thread.ok()?.path().join("comm")).ok());
    names.filter(|name| name.trim() != "control").count()
}

#[test]
fn it_is_tried_for_only_while_the_chain_has_background() {
    let folder = Folder::new();
    let mut run =
        folder.start("--daemon -i pattern --size 64x36 --backend cpu -f background -o null");
    run.wait_to_say("covered until there is a model");
    wait_until("the first frame", || {
        folder.status()["frames"]["delivered"] != 0
    });
    let while_trying = lasting_threads(&run);

    folder.run("ctl set gray").ok();
    wait_until("the thread that tries to end", || {
        lasting_threads(&run) < while_trying
    });

    folder.write(CACHED, std::fs::read(MODEL).unwrap());
    folder.run("ctl set background").ok();
    wait_until("the model", || folder.status()["model_loaded"] == true);
    run.stop(Signal::TERM).ok();
}
