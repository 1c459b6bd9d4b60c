//! Cameras, their modes, their frames and their faults as plain data, in terms that fit any driver.
//!
//! Drivers fill these in, and the choice of a camera and its recovery read nothing else.

mod control;
mod device;
mod failure;
mod frames;

pub use control::{Control, ControlKind, MenuEntry, control_name};
pub use device::{Class, Details, Device, Identity, Listed, Mode};
pub use failure::{Cause, Failure};
pub use frames::{Delivery, Field, Format, Scan, StoredPlane};
