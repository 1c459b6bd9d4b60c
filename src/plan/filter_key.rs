//! The identity of a filter, to which its values and its history are tied.

/// Tells a filter from the others of its chain, and finds it again in a later chain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FilterKey {
    pub name: &'static str,
    /// How many filters of that name come before it.
    pub occurrence: usize,
}
