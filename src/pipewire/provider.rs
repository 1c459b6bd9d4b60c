//! Offers frames as a camera. A thread of its own talks to the server, and connects again when that restarts.

use std::cell::RefCell;
use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};
use log::{info, warn};
use pipewire::channel;
use pipewire::loop_::Loop;
use pipewire::properties::properties;
use pipewire::spa::param::ParamType;
use pipewire::spa::utils::Direction;
use pipewire::stream::{Stream, StreamFlags, StreamListener, StreamState};

use super::buffer::Buffer;
use super::connection::{Connection, failure, new_loop};
use super::{OUR_NODE, params};
use crate::error::{Error, Result};
use crate::frame::{Frame, Layout, Rate};
use crate::os::clock;

/// The property that tells a softlens's output from a camera, and one softlens from another.
pub(super) const MAKER_KEY: &str = "softlens.process";
const RETRY_PERIOD: Duration = Duration::from_millis(500);
/// The wait for events while all is well. Any long time would serve.
const QUIET_PERIOD: Duration = Duration::from_secs(3600);
/// The thread takes longer than this over a frame only while it waits for a server that hangs.
const FRAME_TIMEOUT: Duration = Duration::from_millis(200);

/// Process ids repeat between containers, which may share one server.
pub(super) fn our_mark() -> &'static str {
    static MARK: LazyLock<String> =
        LazyLock::new(|| format!("{:x}", RandomState::new().hash_one(0)));
    &MARK
}

/// A frame, and the rate to announce with it.
pub struct Showing {
    pub frame: Arc<Frame>,
    pub rate: Rate,
}

type TellReaders = Box<dyn Fn(&[String]) + Send>;

enum Message {
    Show(Showing),
    Stop,
}

/// The camera goes away when this is dropped.
pub struct Provider {
    to_thread: channel::Sender<Message>,
    /// Has an item when the thread has dealt with the latest frame.
    ready: Receiver<()>,
    is_behind: bool,
}

impl Provider {
    /// `tell_readers` is called on another thread, with the applications that read the camera, when they change.
    pub fn start(
        layout: Layout,
        rate: Rate,
        tell_readers: impl Fn(&[String]) + Send + 'static,
    ) -> Result<Self> {
        let (to_thread, messages) = channel::channel();
        let (report_ready, ready) = bounded(1);
        let (report_start, started) = bounded(1);
        let run = move || {
            let opened = new_loop()
                .and_then(|event_loop| Ok((Offered::new(&event_loop, layout, rate)?, event_loop)));
            let _ = report_start.send(opened.as_ref().map(drop).map_err(Error::clone));
            if let Ok((offered, event_loop)) = opened {
                let server = Server {
                    offered: Some(offered),
                    layout,
                    rate,
                    readers: Vec::new(),
                    tell_readers: Box::new(tell_readers),
                    report_ready,
                };
                server.run(&event_loop, messages);
            }
        };
        let spawned = thread::Builder::new().name("pipewire".into()).spawn(run);
        spawned.map_err(|error| Error::io("start a thread for PipeWire", error))?;
        started
            .recv()
            .map_err(|_| Error::new("the PipeWire thread failed with a bug"))??;
        Ok(Self {
            to_thread,
            ready,
            is_behind: false,
        })
    }

    /// Returns when the readers have the frame. A frame of another layout or rate makes a new camera.
    pub fn show(&mut self, showing: Showing) {
        if self.is_behind && self.ready.try_recv().is_err() {
            return;
        }
        let _ = self.to_thread.send(Message::Show(showing));
        self.is_behind = self.ready.recv_timeout(FRAME_TIMEOUT).is_err();
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        let _ = self.to_thread.send(Message::Stop);
    }
}

/// What the thread works with.
struct Server {
    /// `None` while PipeWire is away.
    offered: Option<Offered>,
    layout: Layout,
    rate: Rate,
    readers: Vec<String>,
    tell_readers: TellReaders,
    report_ready: Sender<()>,
}

impl Server {
    fn run(mut self, event_loop: &Loop, messages: channel::Receiver<Message>) {
        let inbox = Rc::new(RefCell::new(Vec::new()));
        let on_message = inbox.clone();
        let _attached = messages.attach(event_loop, move |message| {
            on_message.borrow_mut().push(message)
        });
        let mut retry_at = Instant::now();
        loop {
            if inbox.borrow().is_empty() {
                event_loop.iterate(if self.offered.is_some() {
                    QUIET_PERIOD
                } else {
                    RETRY_PERIOD
                });
            }
            for message in inbox.take() {
                match message {
                    Message::Show(showing) => self.show(event_loop, &showing),
                    Message::Stop => return,
                }
            }
            if self
                .offered
                .take_if(|offered| offered.is_broken())
                .is_some()
            {
                warn!("the PipeWire camera is gone until PipeWire is back");
            } else if self.offered.is_none() && Instant::now() >= retry_at {
                self.offer_anew(event_loop);
                retry_at = Instant::now() + RETRY_PERIOD;
            }
            self.note_readers();
        }
    }

    fn offer_anew(&mut self, event_loop: &Loop) {
        // The old node goes first, so that there are never two of that name.
        self.offered = None;
        self.offered = Offered::new(event_loop, self.layout, self.rate).ok();
    }

    fn show(&mut self, event_loop: &Loop, showing: &Showing) {
        let layout = showing.frame.layout();
        if (layout, showing.rate) != (self.layout, self.rate) {
            self.layout = layout;
            self.rate = showing.rate;
            self.offer_anew(event_loop);
        }
        if let Some(offered) = &mut self.offered {
            offered.write(&showing.frame);
        }
        let _ = self.report_ready.try_send(());
    }

    fn note_readers(&mut self) {
        let readers = self
            .offered
            .as_ref()
            .map(Offered::readers)
            .unwrap_or_default();
        if readers == self.readers {
            return;
        }
        if let Some(offered) = self.offered.as_ref().filter(|_| readers.is_empty()) {
            // A frame that is still queued would go to the next reader.
            let _ = offered.stream.flush(false);
        }
        (self.tell_readers)(&readers);
        self.readers = readers;
    }
}

/// Our node on the server.
struct Offered {
    sequence: u64,
    _listener: StreamListener<()>,
    stream: Stream,
    connection: Connection,
}

impl Offered {
    fn new(event_loop: &Loop, layout: Layout, rate: Rate) -> Result<Self> {
        let connection = Connection::open(event_loop)?;
        // Browsers list no camera that lacks the role or the description.
        let properties = properties! {
            "media.class" => "Video/Source",
            "media.role" => "Camera",
            "node.name" => OUR_NODE,
            "node.description" => OUR_NODE,
            MAKER_KEY => our_mark(),
        };
        let stream = Stream::new(&connection.core, OUR_NODE, properties).map_err(failure)?;
        let listener = stream
            .add_local_listener()
            .param_changed(move |stream, (), kind, pod| {
                // The buffers are forgotten at each change of format.
                if kind == ParamType::Format.as_raw() && pod.is_some() {
                    let _ = stream.update_params(&mut [
                        params::buffers_to_write(layout).pod(),
                        params::header().pod(),
                    ]);
                }
            })
            .register()
            .map_err(failure)?;
        // As the driver we start each cycle. Otherwise a frame would wait for the next tick of another's clock.
        let flags = StreamFlags::DRIVER | StreamFlags::MAP_BUFFERS;
        let format = params::offered_format(layout, rate);
        stream
            .connect(Direction::Output, None, flags, &mut [format.pod()])
            .map_err(failure)?;
        connection.wait_for_answers()?;
        info!("PipeWire camera {OUR_NODE}: {layout} at {rate} fps");
        Ok(Self {
            sequence: 0,
            _listener: listener,
            stream,
            connection,
        })
    }

    fn is_broken(&self) -> bool {
        self.connection.is_lost()
            || matches!(
                self.stream.state(),
                StreamState::Error(_) | StreamState::Unconnected
            )
    }

    fn is_read(&self) -> bool {
        self.stream.state() == StreamState::Streaming
    }

    /// It is empty only if nobody reads.
    fn readers(&self) -> Vec<String> {
        if !self.is_read() {
            return Vec::new();
        }
        let mut names = self.connection.readers_of(self.stream.node_id());
        if names.is_empty() {
            names.push("an application".into());
        }
        names
    }

    /// While the readers hold every buffer, they miss the frame.
    fn write(&mut self, frame: &Frame) {
        if !self.is_read() {
            return;
        }
        if let Some(mut buffer) = Buffer::take(&self.stream) {
            fill(&mut buffer, frame, self.sequence);
        }
        self.sequence += 1;
        let _ = self.stream.trigger_process();
    }
}

fn fill(buffer: &mut Buffer, frame: &Frame, sequence: u64) {
    if let Some(header) = buffer.header() {
        header.flags = 0;
        header.pts = clock::now().as_nanos() as i64;
        header.dts_offset = 0;
        header.seq = sequence;
    }
    let Some(block) = buffer.blocks().first_mut() else {
        return;
    };
    let layout = frame.layout();
    let mut filled_bytes = 0;
    if let Some(room) = block
        .data()
        .filter(|room| room.len() >= layout.frame_bytes())
    {
        for piece in frame.pieces() {
            room[filled_bytes..][..piece.len()].copy_from_slice(&piece);
            filled_bytes += piece.len();
        }
    }
    let chunk = block.chunk_mut();
    *chunk.offset_mut() = 0;
    *chunk.size_mut() = filled_bytes as u32;
    *chunk.stride_mut() = params::first_row_bytes(layout);
}
