//! The cameras that PipeWire has.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;

use pipewire::metadata::Metadata;
use pipewire::node::{Node, NodeInfoRef, NodeListener, NodeState};
use pipewire::spa::param::ParamType;
use pipewire::types::ObjectType;

use super::connection::{Connection, Global, failure, new_loop, property};
use super::params::StatedFormat;
use super::provider::{MAKER_KEY, our_mark};
use crate::error::Result;
use crate::frame::{Rate, Size};
use crate::source::camera::described::Mode;

/// The session manager's key for the camera that applications get when they name none.
const DEFAULT_CAMERA_KEY: &str = "default.video.source";
const LOOPBACK_DRIVER: &str = "v4l2 loopback";

#[derive(Clone, Debug, Default)]
pub struct CameraNode {
    pub name: String,
    pub description: String,
    /// The V4L2 device behind it, if there is one.
    pub device: Option<PathBuf>,
    /// Where that device is plugged in.
    pub bus: Option<String>,
    /// Whether it is the output of a softlens, or a v4l2loopback device.
    pub is_virtual: bool,
    /// Whether this process provides it.
    pub is_ours: bool,
    is_running: bool,
    formats: Vec<StatedFormat>,
    current_format: Option<StatedFormat>,
}

impl CameraNode {
    /// While another program reads the camera, only its mode can be had.
    pub fn modes(&self, size: Size, rate: Rate) -> Vec<Mode> {
        if self.is_running
            && let Some(format) = &self.current_format
        {
            return format.modes(size, rate);
        }
        let mut modes = Vec::new();
        for mode in self
            .formats
            .iter()
            .flat_map(|format| format.modes(size, rate))
        {
            if !modes.contains(&mode) {
                modes.push(mode);
            }
        }
        modes
    }

    fn note_info(&mut self, info: &NodeInfoRef) {
        self.is_running = matches!(info.state(), NodeState::Running);
        // An update that changes no property has none.
        let Some(properties) = info.props().filter(|properties| !properties.is_empty()) else {
            return;
        };
        self.name = properties.get("node.name").unwrap_or_default().into();
        self.description = properties
            .get("node.description")
            .unwrap_or(&self.name)
            .into();
        self.device = properties.get("api.v4l2.path").map(Into::into);
        self.bus = properties.get("api.v4l2.cap.bus_info").map(Into::into);
        let maker = properties.get(MAKER_KEY);
        self.is_ours = maker == Some(our_mark());
        self.is_virtual =
            maker.is_some() || properties.get("api.v4l2.cap.driver") == Some(LOOPBACK_DRIVER);
    }
}

/// A node that is being asked about itself.
struct Inquiry {
    answers: Rc<RefCell<CameraNode>>,
    _listener: NodeListener,
    _node: Node,
}

impl Inquiry {
    fn start(connection: &Connection, object: &Global) -> Result<Self> {
        let node: Node = connection.registry.bind(object).map_err(failure)?;
        let answers = Rc::<RefCell<CameraNode>>::default();
        let on_info = answers.clone();
        let on_param = answers.clone();
        let listener = node
            .add_listener_local()
            .info(move |info| on_info.borrow_mut().note_info(info))
            .param(move |_, kind, _, _, pod| {
                let format = pod.and_then(StatedFormat::parse);
                let mut camera = on_param.borrow_mut();
                if kind == ParamType::Format {
                    camera.current_format = format;
                } else {
                    camera.formats.extend(format);
                }
            })
            .register();
        for kind in [ParamType::EnumFormat, ParamType::Format] {
            node.enum_params(0, Some(kind), 0, u32::MAX);
        }
        Ok(Self {
            answers,
            _listener: listener,
            _node: node,
        })
    }
}

fn default_camera_name(connection: &Connection) -> Result<Option<String>> {
    let holds_defaults = |object: &&Global| {
        object.type_ == ObjectType::Metadata && property(object, "metadata.name") == Some("default")
    };
    let metadata: Metadata = match connection.objects().values().find(holds_defaults) {
        Some(object) => connection.registry.bind(object).map_err(failure)?,
        None => return Ok(None),
    };
    let stated = Rc::new(RefCell::new(serde_json::Value::Null));
    let on_property = stated.clone();
    let _listener = metadata
        .add_listener_local()
        .property(move |_, key, _, value| {
            if key == Some(DEFAULT_CAMERA_KEY) {
                on_property
                    .replace(serde_json::from_str(value.unwrap_or_default()).unwrap_or_default());
            }
            0
        })
        .register();
    connection.wait_for_answers()?;
    Ok(stated.take()["name"].as_str().map(Into::into))
}

/// The default camera comes first. None is switched on.
pub fn cameras() -> Result<Vec<CameraNode>> {
    let connection = Connection::open(&new_loop()?)?;
    let mut inquiries = Vec::new();
    for object in connection.objects().values() {
        if object.type_ == ObjectType::Node
            && property(object, "media.class") == Some("Video/Source")
        {
            inquiries.push(Inquiry::start(&connection, object)?);
        }
    }
    connection.wait_for_answers()?;
    let default = default_camera_name(&connection)?;
    let mut cameras: Vec<CameraNode> = inquiries
        .iter()
        .map(|inquiry| inquiry.answers.take())
        .collect();
    // A node that went away meanwhile has said nothing.
    cameras.retain(|camera| !camera.name.is_empty());
    cameras.sort_by_key(|camera| Some(&camera.name) != default.as_ref());
    Ok(cameras)
}
