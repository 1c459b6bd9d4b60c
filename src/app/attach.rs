//! `softlens panel`: the window, fed with the frames that a service gives the call.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, bounded};

use crate::backend::cpu::Converter;
use crate::control::protocol::Topic;
use crate::control::{Client, State};
use crate::error::{Error, Result};
use crate::ffmpeg::Origin;
use crate::frame::{Frame, Layout, Memory, PixelFormat, Pool, Rate, Size};
use crate::panel::{self, RECONNECT_PERIOD};
use crate::pipeline::Task;
use crate::sink::{self, Fit, Flow, Opening, Output, Request, Setup};

/// A service that takes longer than this to give its state is stuck.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Service {
    client: Client,
    state: State,
}

pub fn reach(client: Client) -> Result<Service> {
    let state = client.state_within(ANSWER_TIMEOUT)?;
    Ok(Service { client, state })
}

/// A run from which a second one would take the camera, if there is also a display to show it on.
pub fn service_with_camera() -> Option<Service> {
    let service = Client::at(None).and_then(reach).ok()?;
    let has_camera = service.state.daemon || service.state.camera.is_some();
    (has_camera && sink::display_is_set()).then_some(service)
}

fn gray_frame(size: Option<Size>) -> Frame {
    sink::placeholder(Layout::untagged(
        size.unwrap_or(Size::DEFAULT),
        PixelFormat::Yuyv422,
    ))
}

/// While the service is away, a gray frame takes the place of its last picture.
fn receive_frames(client: &Client, to_window: &Sender<Frame>) {
    let pool = Pool::new(&Memory::default());
    loop {
        let Ok((state, mut preview)) = client.subscribe(Topic::Preview) else {
            thread::sleep(RECONNECT_PERIOD);
            continue;
        };
        while let Ok(frame) = preview.next_frame(&pool) {
            // A window that is behind misses frames, and shows no old ones later.
            let _ = to_window.try_send(frame);
        }
        let _ = to_window.send(gray_frame(state.size));
        thread::sleep(RECONNECT_PERIOD);
    }
}

/// Brings frames to the window's size and format, as a run's plan does for its own window.
struct Fitter {
    fit: Fit,
    /// With the layout that it gives.
    converter: Option<(Converter, Layout)>,
    pool: Pool,
}

impl Fitter {
    fn convert(&mut self, frame: &Frame) -> Result<Arc<Frame>> {
        let from = frame.layout();
        let to = (self.fit)(from, Rate::DEFAULT)?;
        let converter = match self.converter.take() {
            Some((converter, result)) if (converter.input(), result) == (from, to) => converter,
            _ => Converter::between(from, to)?,
        };
        let (converter, _) = self.converter.insert((converter, to));
        let mut fitted = self.pool.try_take(to)?;
        converter.run(&Vec::from_iter(frame.plane_refs()), &mut fitted)?;
        Ok(Arc::new(fitted))
    }
}

/// What the window has asked for.
#[derive(Default)]
struct Wishes {
    quit: AtomicBool,
    refit: AtomicBool,
}

fn show(window: Output, first: Frame, frames: &Receiver<Frame>, wishes: &Wishes) -> Result<()> {
    let mut fitter = Fitter {
        fit: window.fit,
        converter: None,
        pool: Pool::new(&Memory::default()),
    };
    let mut latest = first;
    let mut fitted = fitter.convert(&latest)?;
    let mut window = (window.open)(Opening {
        layout: fitted.layout(),
        rate: Rate::DEFAULT,
        origin: Origin::default(),
        report_readers: Box::new(|_| {}),
    })?;
    while !wishes.quit.load(SeqCst) {
        let received = frames.recv_timeout(window.idle_period().unwrap_or_default());
        let needs_refit = wishes.refit.swap(false, SeqCst);
        let flow = if received.is_ok() || needs_refit {
            latest = received.unwrap_or(latest);
            fitted = fitter.convert(&latest)?;
            window.write(&fitted, Duration::ZERO)?
        } else {
            window.idle(Some(&fitted))?
        };
        if flow == Flow::Closed {
            break;
        }
        window.show_status(&String::new);
    }
    Ok(())
}

/// Returns when the window is closed. The service goes on.
pub fn run(Service { client, state }: Service, main_thread: &Sender<Task>) -> Result<()> {
    let (report_end, ended) = bounded(1);
    let wishes = Arc::new(Wishes::default());
    let for_requests = wishes.clone();
    let for_changes = wishes.clone();
    let report_loss = report_end.clone();
    let requests = move |request| match request {
        Request::Quit => for_requests.quit.store(true, SeqCst),
        Request::DisplayLost => _ = report_loss.send(Err(Error::new("the display is gone"))),
    };
    let setup = Setup {
        change_view: Arc::new(move |_| for_changes.refit.store(true, SeqCst)),
        panel: Some(panel::Options {
            client: client.clone(),
            is_attached: true,
            starts_open: true,
        }),
        ..Setup::new(Arc::new(requests))
    };
    let window = sink::window_output(&setup)?;

    let (to_window, frames) = bounded(1);
    thread::spawn(move || receive_frames(&client, &to_window));
    let _ = main_thread.send(Box::new(move || {
        let _ = report_end.send(show(window, gray_frame(state.size), &frames, &wishes));
    }));
    ended.recv().unwrap_or(Ok(()))
}
