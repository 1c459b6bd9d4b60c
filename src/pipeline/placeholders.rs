//! The frames that outputs get while there is no picture. They are made once, and sent again and again.

use std::sync::Arc;

use log::warn;

use super::card::Card;
use super::planner::OutputLayout;
use crate::frame::{Frame, Layout};
use crate::sink;

#[derive(Default)]
pub struct Placeholders {
    frames: Vec<Arc<Frame>>,
    /// What they show. Without a card they are plain gray.
    card: Option<Arc<Card>>,
}

impl Placeholders {
    /// One frame for each of `outputs`.
    pub fn frames(&mut self, outputs: &[OutputLayout], card: Option<Arc<Card>>) -> Vec<Arc<Frame>> {
        let needed = outputs.iter().map(|output| output.layout);
        let has_layouts = self
            .frames
            .iter()
            .map(|frame| frame.layout())
            .eq(needed.clone());
        let has_card = self.card.as_ref().map(Arc::as_ptr) == card.as_ref().map(Arc::as_ptr);
        if !has_layouts || !has_card {
            self.frames = needed.map(|layout| make(layout, card.as_deref())).collect();
            self.card = card;
        }
        self.frames.clone()
    }
}

fn make(layout: Layout, card: Option<&Card>) -> Arc<Frame> {
    match card.map(|card| card.frame(layout)) {
        Some(Ok(frame)) => return frame,
        Some(Err(error)) => warn!("{}", error.about("the pause card cannot be shown")),
        None => {}
    }
    Arc::new(sink::placeholder(layout))
}
