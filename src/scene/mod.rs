//! What is known of the picture: its noise, its light, and where the people are.
//!
//! The engine owns the scene, and has it look at a frame only if the plan asks, and only for what is asked. `models`
//! runs the models. Every other file holds rules that work on plain small planes, and are tested without a model.

mod cells;
mod crop;
mod faces;
mod finder;
mod framing;
mod gaps;
mod leftovers;
mod lighting;
mod meter;
mod models;
mod motion;
mod noise;
mod people;
mod regions;
mod room;
mod shrink;
mod steady;
#[cfg(test)]
pub mod tests;
mod tracker;
mod watch;

use std::sync::Arc;
use std::time::Duration;

use crate::error::Result;
use crate::frame::Frame;
use crate::model::Store;
use crate::plan::matte::CELL_PLANE;
use crate::plan::{NewObserver, Observer, Question, Sight, Topic, Values};
use cells::Cell;
use framing::Framing;
use lighting::Lighting;
use meter::Correction;
use noise::NoiseMeter;
use watch::{Findings, Wanted, Watch};

/// What a plan needs in order to ask for the scene.
pub fn source(store: Store) -> Arc<NewObserver> {
    Arc::new(move || {
        Box::new(Scene {
            store: store.clone(),
            latest_time: None,
            noise: None,
            watch: None,
            lighting: None,
            framing: None,
        })
    })
}

/// Each part is there only for as long as it is asked for.
struct Scene {
    store: Store,
    latest_time: Option<Duration>,
    noise: Option<NoiseMeter>,
    watch: Option<Watch>,
    lighting: Option<Lighting>,
    framing: Option<Framing>,
}

impl Scene {
    /// `None` while there is no model, or if nothing is asked about the people.
    fn find_people(
        &mut self,
        sight: Sight,
        questions: &[Question],
        elapsed_seconds: f32,
        matte: &mut [Cell],
    ) -> Result<Option<Findings>> {
        let Some(wanted) = Wanted::by(questions) else {
            self.watch = None;
            return Ok(None);
        };
        let Some(network) = self.store.person_network() else {
            // With no model there is no person, so the whole frame is covered.
            matte.fill(0);
            return Ok(None);
        };
        let watch = self.watch.get_or_insert_with(|| Watch::new(network));
        watch
            .look(&self.store, sight, elapsed_seconds, &wanted, matte)
            .map(Some)
    }
}

impl Observer for Scene {
    fn observe(
        &mut self,
        sight: Sight,
        questions: &[Question],
        cells: &mut Frame,
        values: &mut Values,
    ) -> Result<()> {
        let earlier_time = self.latest_time.replace(sight.time).unwrap_or(sight.time);
        let elapsed_seconds = sight.time.saturating_sub(earlier_time).as_secs_f32();
        let plane = cells.plane_muts().next().expect("the cells are one plane");
        let matte = bytemuck::cast_slice_mut(&mut plane.bytes[..CELL_PLANE.pixels()]);
        let findings = self.find_people(sight, questions, elapsed_seconds, matte)?;

        // What no question puts back is forgotten.
        let mut noise = self.noise.take();
        let mut lighting = self.lighting.take();
        let mut framing = self.framing.take();
        for Question { topic, answers } in questions {
            match *topic {
                Topic::Matte(_) => {}
                Topic::Noise { strength } => {
                    let meter = self.noise.insert(noise.take().unwrap_or_default());
                    meter.update(
                        sight,
                        values.setting(strength),
                        &mut values.0[answers.clone()],
                    );
                }
                Topic::Light { strength } => {
                    self.lighting = findings
                        .as_ref()
                        .and_then(|findings| follow_meter(lighting.take(), findings));
                    let correction = self.lighting.as_mut().map_or(Correction::NONE, |lighting| {
                        lighting.advance(elapsed_seconds)
                    });
                    lighting::write_values(
                        correction,
                        values.setting(strength),
                        sight.layout,
                        &mut values.0[answers.clone()],
                    );
                }
                Topic::Framing { max_zoom } => {
                    let max_zoom = values.setting(max_zoom);
                    let faces = findings
                        .as_ref()
                        .map_or(&[][..], |findings| &findings.faces);
                    let framing = self.framing.insert(
                        framing
                            .take()
                            .unwrap_or_else(|| Framing::new(faces, max_zoom)),
                    );
                    let view = framing.update(faces, max_zoom, elapsed_seconds);
                    view.write(sight.layout, &mut values.0[answers.clone()]);
                }
            }
        }
        Ok(())
    }
}

/// Gives the lighting the meter's reading, if there is a new one.
fn follow_meter(lighting: Option<Lighting>, findings: &Findings) -> Option<Lighting> {
    let Some(correction) = findings.correction else {
        return lighting;
    };
    match lighting {
        Some(mut lighting) if !findings.has_new_light => {
            lighting.target = correction;
            Some(lighting)
        }
        // A lamp that is switched on would burn the picture out while the gain came down.
        _ => Some(Lighting::new(correction)),
    }
}
