//! A connection to the server, and the objects that the server lists. It lives on one thread.

use std::cell::{Ref, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use pipewire::context::Context;
use pipewire::core::{self, Core, PW_ID_CORE};
use pipewire::loop_::Loop;
use pipewire::properties::Properties;
use pipewire::registry::{self, GlobalObject, Registry};
use pipewire::spa::utils::result::AsyncSeq;

use super::library;
use crate::error::{Error, Result};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);
const LINK_OUTPUT: &str = "link.output.node";
const LINK_INPUT: &str = "link.input.node";

pub type Global = GlobalObject<Properties>;

pub fn failure(error: pipewire::Error) -> Error {
    Error::new(format!("PipeWire has refused a request: {error}"))
}

pub fn new_loop() -> Result<Loop> {
    library::load()?;
    Loop::new(None).map_err(failure)
}

pub fn property<'a>(object: &'a Global, key: &str) -> Option<&'a str> {
    object.props.as_ref()?.get(key)
}

/// What the server has said so far.
#[derive(Default)]
struct Heard {
    objects: BTreeMap<u32, Global>,
    version: String,
    /// The latest request that it has worked through.
    answered: Option<AsyncSeq>,
    is_lost: bool,
}

/// The fields are dropped in this order, and each needs those below it.
pub struct Connection {
    _registry_listener: registry::Listener,
    _core_listener: core::Listener,
    pub registry: Registry,
    pub core: Core,
    pub event_loop: Loop,
    heard: Rc<RefCell<Heard>>,
}

impl Connection {
    /// Returns once the server has listed its objects.
    pub fn open(event_loop: &Loop) -> Result<Self> {
        let context = Context::new(event_loop).map_err(failure)?;
        let core = context.connect(None).map_err(|_| {
            Error::new("PipeWire is not running")
                .remedy("start it: systemctl --user start pipewire wireplumber")
        })?;
        let registry = core.get_registry().map_err(failure)?;
        let heard = Rc::default();
        let connection = Self {
            _registry_listener: listen_to_registry(&registry, &heard),
            _core_listener: listen_to_core(&core, &heard),
            registry,
            core,
            event_loop: event_loop.clone(),
            heard,
        };
        connection.wait_for_answers()?;
        Ok(connection)
    }

    /// Handles events until the server has answered all that was asked of it.
    pub fn wait_for_answers(&self) -> Result<()> {
        let request = self.core.sync(0).map_err(failure)?;
        if self.wait_until(ANSWER_TIMEOUT, || {
            self.heard.borrow().answered == Some(request)
        })? {
            return Ok(());
        }
        Err(Error::new("PipeWire does not answer")
            .remedy("restart it: systemctl --user restart pipewire"))
    }

    /// Handles events until `is_done`, and gives false if the time runs out first.
    pub fn wait_until(&self, timeout: Duration, mut is_done: impl FnMut() -> bool) -> Result<bool> {
        let deadline = Instant::now() + timeout;
        loop {
            if self.is_lost() {
                return Err(Error::new("PipeWire has stopped"));
            }
            if is_done() {
                return Ok(true);
            }
            let left = deadline.saturating_duration_since(Instant::now());
            // The loop counts whole milliseconds.
            if left.as_millis() == 0 {
                return Ok(false);
            }
            self.event_loop.iterate(left);
        }
    }

    pub fn is_lost(&self) -> bool {
        self.heard.borrow().is_lost
    }

    pub fn server_version(&self) -> String {
        self.heard.borrow().version.clone()
    }

    /// The nodes at the `far_end` of each link whose `near_end` is `node`.
    fn linked_nodes(&self, node: u32, near_end: &str, far_end: &str) -> Vec<u32> {
        let end = |link: &Global, key| property(link, key)?.parse::<u32>().ok();
        let objects = self.objects();
        let links = objects
            .values()
            .filter(|link| end(link, near_end) == Some(node));
        links.filter_map(|link| end(link, far_end)).collect()
    }

    /// The names of the nodes that feed `node`.
    pub fn sources_of(&self, node: u32) -> Vec<String> {
        let objects = self.objects();
        let name = |id| Some(property(objects.get(&id)?, "node.name")?.into());
        self.linked_nodes(node, LINK_INPUT, LINK_OUTPUT)
            .into_iter()
            .filter_map(name)
            .collect()
    }

    /// The names of the applications that `node` feeds.
    pub fn readers_of(&self, node: u32) -> Vec<String> {
        let objects = self.objects();
        let name = |id| {
            let reader = objects.get(&id)?;
            let client =
                property(reader, "client.id").and_then(|id| objects.get(&id.parse().ok()?));
            let application = client.and_then(|client| property(client, "application.name"));
            Some(application.or(property(reader, "node.name"))?.into())
        };
        self.linked_nodes(node, LINK_OUTPUT, LINK_INPUT)
            .into_iter()
            .filter_map(name)
            .collect()
    }

    /// By their ids. No event may be handled while the result is held.
    pub fn objects(&self) -> Ref<'_, BTreeMap<u32, Global>> {
        Ref::map(self.heard.borrow(), |heard| &heard.objects)
    }
}

fn listen_to_registry(registry: &Registry, heard: &Rc<RefCell<Heard>>) -> registry::Listener {
    let on_new = heard.clone();
    let on_removed = heard.clone();
    registry
        .add_listener_local()
        .global(move |object| {
            _ = on_new
                .borrow_mut()
                .objects
                .insert(object.id, object.to_owned())
        })
        .global_remove(move |id| _ = on_removed.borrow_mut().objects.remove(&id))
        .register()
}

fn listen_to_core(core: &Core, heard: &Rc<RefCell<Heard>>) -> core::Listener {
    let on_info = heard.clone();
    let on_done = heard.clone();
    let on_error = heard.clone();
    core.add_listener_local()
        .info(move |info| on_info.borrow_mut().version = info.version().into())
        .done(move |id, request| {
            if id == PW_ID_CORE {
                on_done.borrow_mut().answered = Some(request);
            }
        })
        .error(move |id, _, code, _| {
            // Other errors are about one request, such as for a node that has just gone.
            if id == PW_ID_CORE && code == -libc::EPIPE {
                on_error.borrow_mut().is_lost = true;
            }
        })
        .register()
}
