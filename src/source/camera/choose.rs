//! Which camera, and which of its modes.

use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::frame::{Encoding, Model, PixelFormat, Rate, Size};
use crate::source::Wanted;
use crate::v4l2::{self, Mode, Node, Role};

const LIST_THEM: &str = "list the cameras with: softlens devices";

#[derive(Clone, Debug, PartialEq)]
pub enum Selector {
    /// The first real camera.
    First,
    Path(PathBuf),
    /// Part of its name, in lower case.
    Name(String),
}

/// Every node that could be a real camera. One that cannot be opened may be, so its error is listed.
fn candidates() -> impl Iterator<Item = Result<Node>> {
    let is_real = |path: &PathBuf| !v4l2::is_loopback(path);
    let nodes = v4l2::node_paths().into_iter().filter(is_real).map(|path| Node::open(&path));
    nodes.filter(|node| node.as_ref().map_or(true, |node| node.role == Role::Camera))
}

pub fn machine_has_one() -> bool {
    candidates().next().is_some()
}

/// A laptop's infrared sensor is a camera too, but offers only gray.
pub fn has_colour(node: &Node) -> bool {
    node.modes(Size::DEFAULT, Rate::DEFAULT)
        .iter()
        .any(|mode| mode.encoding != Encoding::Raw(PixelFormat::Gray))
}

/// Every node that can be opened, but for our own outputs.
pub fn others() -> impl Iterator<Item = Node> {
    v4l2::node_paths()
        .into_iter()
        .filter(|path| !v4l2::is_our_output(path))
        .filter_map(|path| Node::open(&path).ok())
}

pub fn find(selector: &Selector) -> Result<Node> {
    let node = match selector {
        Selector::Path(path) => Node::open(path)?,
        Selector::First => {
            candidates().min_by_key(|node| node.as_ref().is_ok_and(|node| !has_colour(node))).unwrap_or_else(
                || Err(Error::new("there is no camera").remedy("plug one in, or try: -i pattern")),
            )?
        }
        Selector::Name(name) => others()
            .filter(|node| node.identity.name.to_lowercase().contains(name))
            .min_by_key(|node| node.role != Role::Camera)
            .ok_or_else(|| {
                Error::new(format!("no camera that can be opened is named '{name}'")).remedy(LIST_THEM)
            })?,
    };
    let reason = match node.role {
        _ if v4l2::is_our_output(&node.path) => "is this program's own output",
        _ if node.captures() => return Ok(node),
        Role::Loopback { .. } => "is a virtual camera that no program is writing to",
        _ => "does not capture video; it is a metadata, codec or output node",
    };
    Err(Error::new(format!("{} {reason}", node.path.display())).remedy(LIST_THEM))
}

/// The mode nearest to what is wanted. A size that the user named comes first. Otherwise the rate does,
/// because cameras offer their large uncompressed sizes at a few frames a second.
fn best(modes: &[Mode], wanted: &Wanted) -> Option<Mode> {
    let (size, rate) = (wanted.size.unwrap_or(Size::DEFAULT), wanted.rate.unwrap_or(Rate::DEFAULT));
    let distance = |a: f64, b: f64| ((a / b).ln().abs() * 1e6) as u64;
    let cost = |mode: &&Mode| {
        let size_gap = distance(mode.size.width as f64, size.width as f64)
            + distance(mode.size.height as f64, size.height as f64);
        // 29.97 is as good as 30.
        let shortfall = distance((mode.rate.per_second() * 1.01).min(rate.per_second()), rate.per_second());
        let format = match mode.encoding {
            Encoding::Raw(PixelFormat::Yuyv422) => 0,
            Encoding::Raw(format) if format.model() == Model::Yuv => 1,
            Encoding::Raw(format) if format.model() == Model::Rgb => 2,
            _ => 3,
        };
        let is_gray = mode.encoding == Encoding::Raw(PixelFormat::Gray);
        let gaps = if wanted.size.is_some() { (size_gap, shortfall) } else { (shortfall, size_gap) };
        (is_gray, gaps, distance(mode.rate.per_second(), rate.per_second()), format)
    };
    modes
        .iter()
        .filter(|mode| wanted.encoding.is_none_or(|encoding| encoding == mode.encoding))
        .min_by_key(cost)
        .copied()
}

pub fn mode(node: &Node, wanted: &Wanted) -> Result<Mode> {
    let modes = node.modes(wanted.size.unwrap_or(Size::DEFAULT), wanted.rate.unwrap_or(Rate::DEFAULT));
    best(&modes, wanted).ok_or_else(|| {
        let lacking =
            wanted.encoding.map_or("any format that softlens reads".into(), |encoding| encoding.to_string());
        Error::new(format!("{} does not offer {lacking}", node.path.display()))
            .remedy("see its modes with: softlens devices")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fast_mode_beats_a_slow_one() {
        let offered = [
            ("yuyv", "640x480", "30"),
            ("mjpg", "640x480", "30"),
            ("yuyv", "1280x720", "10"),
            ("mjpg", "1280x720", "30"),
            ("mjpg", "1280x720", "60"),
            ("yuyv", "1920x1080", "5"),
        ];
        let modes = offered.map(|(encoding, size, rate)| Mode {
            encoding: encoding.parse().unwrap(),
            size: size.parse().unwrap(),
            rate: rate.parse().unwrap(),
        });
        let chosen = |size: &str, rate: &str, encoding: &str| {
            let wanted = Wanted {
                size: size.parse().ok(),
                rate: rate.parse().ok(),
                encoding: encoding.parse().ok(),
                ..Wanted::default()
            };
            best(&modes, &wanted).map(|mode| mode.to_string())
        };
        assert_eq!(chosen("", "", "").unwrap(), "1280x720 mjpeg at 30 fps");
        assert_eq!(chosen("", "60", "").unwrap(), "1280x720 mjpeg at 60 fps");
        assert_eq!(chosen("600x400", "", "").unwrap(), "640x480 yuyv422 at 30 fps");
        assert_eq!(chosen("", "", "yuyv").unwrap(), "640x480 yuyv422 at 30 fps");
        assert_eq!(chosen("1920x1080", "", "").unwrap(), "1920x1080 yuyv422 at 5 fps");
        assert_eq!(chosen("", "", "nv12"), None);
    }
}
