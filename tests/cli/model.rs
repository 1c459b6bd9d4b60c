//! Finding the models, and fetching them from a server of our own.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use rustix::process::Signal;

use crate::support::{FACE_MODEL, Folder, MODEL, Running, figure, wait_until};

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
    run.threads()
        .iter()
        .filter(|name| *name != "control")
        .count()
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

const FACE_NAME: &str = "face_detection_short_range.tflite";
const FIGURE: &str = "-i figure.raw --size 320x180 --input-format rgb24 --model own/m.tflite";

/// The person model is in the folder `own`, with no face model beside it.
fn with_person_model_alone() -> Folder {
    let folder = Folder::new();
    folder.write("own/m.tflite", std::fs::read(MODEL).unwrap());
    folder.write("figure.raw", figure::rgb());
    folder
}

/// Answers every request with the face model. Gives the setting that leads to it, and the paths that are asked for.
fn serve_face_model() -> (String, Receiver<String>) {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let setting = format!(
        "SOFTLENS_MODEL_URL='http://{}/mirror/person?from=a/b'",
        server.local_addr().unwrap()
    );
    let (report, paths) = mpsc::channel();
    thread::spawn(move || {
        let model = std::fs::read(FACE_MODEL).unwrap();
        for mut client in server.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&client).lines().map(Result::unwrap);
            let request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            report
                .send(request[0].split(' ').nth(1).unwrap().to_owned())
                .unwrap();
            write!(
                client,
                "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n",
                model.len()
            )
            .unwrap();
            client.write_all(&model).unwrap();
        }
    });
    (setting, paths)
}

#[test]
fn the_face_model_is_looked_for_beside_the_other_then_in_the_cache_then_fetched() {
    let folder = with_person_model_alone();
    let (setting, paths) = serve_face_model();
    let beside = format!("own/{FACE_NAME}");
    let cached = format!("softlens/{FACE_NAME}");
    let paths_asked_for = || {
        let mask = folder
            .shell(&format!("{setting} softlens {FIGURE} -f mask -o raw:-"))
            .ok()
            .stdout;
        // Only the face model can tell that the figure is nobody.
        assert_eq!(mask[figure::CHEST], 0);
        Vec::from_iter(paths.try_iter())
    };

    folder.write(&beside, std::fs::read(FACE_MODEL).unwrap());
    assert!(paths_asked_for().is_empty());
    assert!(!folder.path(&cached).exists());

    folder.write(&beside, "damaged");
    assert_eq!(paths_asked_for(), [format!("/mirror/{FACE_NAME}")]);
    assert!(folder.read(&cached) == std::fs::read(FACE_MODEL).unwrap());

    std::fs::remove_file(folder.path(&beside)).unwrap();
    assert!(paths_asked_for().is_empty());
}

#[test]
fn the_person_model_alone_still_hides_the_room_and_the_loss_is_told_once() {
    let folder = with_person_model_alone();
    let chain = "-f background=color:000000,follow";
    let done = folder.run(&format!("{FIGURE} {chain} -o raw:-")).ok();
    assert_eq!(done.stdout[..3], [0; 3]);
    assert_eq!(
        done.stdout[3 * figure::CHEST..][..3],
        figure::rgb()[3 * figure::CHEST..][..3]
    );

    let mut run = folder.start(&format!("{FIGURE} {chain} --loop --realtime -o null"));
    run.wait_to_say("the view stays wide");
    assert_eq!(folder.status()["model_loaded"], true);
    folder.run("ctl set none").ok();
    folder.run("ctl preset studio").ok();
    for said in [done.stderr, run.stop(Signal::TERM).ok().stderr] {
        for effect in [
            "an empty room may be taken for a person",
            "the view stays wide",
        ] {
            let notice = format!("{effect} until there is a face model");
            assert_eq!(said.matches(&notice).count(), 1, "{said}");
        }
    }
}

#[test]
fn a_live_run_shows_the_person_while_the_face_models_server_is_silent() {
    let folder = with_person_model_alone();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let setting = format!(
        "SOFTLENS_MODEL_URL=http://{}/model",
        server.local_addr().unwrap()
    );
    let mut run = folder.start_shell(&format!(
        "{setting} exec softlens {FIGURE} --preset call --loop --realtime -o null"
    ));
    let client = server.accept().unwrap();
    wait_until("the person model", || {
        folder.status()["model_loaded"] == true
    });
    assert!(
        !run.said().contains("cannot fetch"),
        "it waited for the download to fail"
    );

    drop(client);
    run.wait_to_say("until there is a face model");
    run.stop(Signal::TERM).ok();
}
