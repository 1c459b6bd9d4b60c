//! Where the people are, and where their faces are. This puts the rules in the files beside it in their order.

use fearless_simd::{Level, dispatch};

use super::cells::{CELL_COUNT, Cell, CellShape};
use super::faces::{self, is_same_face};
use super::finder::{Face, Finder};
use super::gaps::Gaps;
use super::motion::Motion;
use super::regions::{Region, cell_count_of};
use super::room::Room;
use super::steady::Steadier;
use super::tracker::{self, Tracker};
use crate::error::Result;
use crate::plan::Subject;

/// After a pause of so many seconds, as when the camera was off, a frame is a new scene however alike it looks.
const MAX_PAUSE_SECONDS: f32 = 2.0;
/// If this share of the cells changes at once, it is another room, or another light.
const NEW_ROOM_SHARE: f32 = 0.5;
/// A newcomer may reach so many cells beyond the region in which they were found.
const NEWCOMER_MARGIN_CELLS: usize = 6;
/// Of several people in one region, a face that is no longer found is kept for so many seconds.
const LOST_FACE_SECONDS: f32 = 3.0;
/// Faces are looked for in so many regions, the largest first, which have at least this share of the largest.
const MAX_FACE_REGIONS: usize = 4;
const LEAST_FACE_REGION_SHARE: f32 = 0.05;

/// One frame, at the size of the cells.
pub struct Glance<'a> {
    pub cells: &'a [Cell],
    pub shape: CellShape,
    /// The gain that would make it well lit.
    pub gain: f32,
    /// Since the frame before.
    pub elapsed_seconds: f32,
    /// Whether anyone will see the matte, so that its outline is worth a thorough look.
    pub shows_matte: bool,
}

/// What decides which regions are shown.
#[derive(Clone, Copy, PartialEq)]
struct Admission {
    subject: Subject,
    knows_faces: bool,
}

struct KnownFace {
    face: Face,
    lost_seconds: f32,
}

pub struct People {
    tracker: Tracker,
    steadier: Steadier,
    motion: Motion,
    room: Room,
    gaps: Gaps,
    /// Whether the latest frame was a cut, and the one before was not. While the camera is being moved, every frame is one.
    starts_scene: bool,
    /// Whether it also changed most of the room, as a lamp does.
    pub has_new_light: bool,
    /// `None` before the first frame.
    rule: Option<Admission>,
    faces: Vec<KnownFace>,
    /// Infinite until they have been looked for in this scene.
    seconds_since_faces: f32,
}

impl People {
    pub fn new() -> Self {
        Self {
            tracker: Tracker::new(),
            steadier: Steadier::new(),
            motion: Motion::new(),
            room: Room::new(),
            gaps: Gaps::new(),
            starts_scene: false,
            has_new_light: false,
            rule: None,
            faces: Vec::new(),
            seconds_since_faces: f32::INFINITY,
        }
    }

    /// Takes a frame, and writes the cells that its matte is made from.
    pub fn update(
        &mut self,
        finder: &mut dyn Finder,
        glance: &Glance,
        subject: Subject,
        matte: &mut [Cell],
    ) -> Result<()> {
        // What was admitted under a looser rule, or before a pause, has to show a face.
        let rule = Some(Admission {
            subject,
            knows_faces: finder.knows_faces(),
        });
        let is_first = self.rule != rule || glance.elapsed_seconds > MAX_PAUSE_SECONDS;
        if is_first {
            *self = Self {
                rule,
                ..Self::new()
            };
        }

        let level = Level::new();
        let follows_a_cut = self.steadier.is_cut;
        let is_cut = dispatch!(level, _ => self.steadier.compare(glance.cells, glance.gain));
        self.starts_scene = is_cut && !follows_a_cut;
        dispatch!(level, _ => self.motion.update(self.steadier.moved(), glance.elapsed_seconds));
        self.seconds_since_faces += glance.elapsed_seconds;
        self.has_new_light = false;
        if is_cut {
            self.note_cut(is_first);
        }

        let noise = self.colour_noise();
        let mut frame = tracker::Frame {
            count_room_cells: &|region| self.room.count_matches(region, glance.cells, noise),
            finder,
            motion: &mut self.motion,
            shape: glance.shape,
            subject,
            elapsed_seconds: glance.elapsed_seconds,
        };
        if is_cut {
            self.tracker
                .start_afresh(&mut frame, self.starts_scene && glance.shows_matte)?;
        } else {
            self.tracker.follow(&mut frame)?;
        }
        dispatch!(level, _ => self.clean_and_steady(glance, matte));
        Ok(())
    }

    /// Colours that are no further apart than this are the same.
    fn colour_noise(&self) -> i16 {
        2 * self.steadier.still_change
    }

    /// Someone who moves fast makes a cut too. Then most of the room is as it was, and stays known.
    fn note_cut(&mut self, is_first: bool) {
        let moved = self.steadier.moved().filter(|&has_moved| has_moved).count();
        if is_first || moved as f32 > NEW_ROOM_SHARE * CELL_COUNT as f32 {
            self.room.forget();
            self.has_new_light = self.starts_scene;
        } else {
            self.room
                .note_movement(0.0, 0.0, &self.motion.still_seconds);
        }
        self.motion.restart();
        self.seconds_since_faces = f32::INFINITY;
    }

    #[inline(always)]
    fn clean_and_steady(&mut self, glance: &Glance, matte: &mut [Cell]) {
        for region in &self.tracker.newcomers {
            self.steadier.forget(region);
            // Until now they were taken for room.
            region.fill_with_margin(&mut self.room.colours, 0, NEWCOMER_MARGIN_CELLS);
            self.seconds_since_faces = f32::INFINITY;
        }
        let people = &self.tracker.people;
        let moved: usize = people
            .iter()
            .map(|region| self.motion.moved_cells(region, 0.0))
            .sum();
        let movement = moved as f32 / cell_count_of(people).max(1) as f32;
        self.room
            .note_movement(movement, glance.elapsed_seconds, &self.motion.still_seconds);

        let noise = self.colour_noise();
        let probabilities = &mut self.tracker.probabilities;
        for region in people {
            self.gaps.open(
                region,
                glance.cells,
                &self.room.colours,
                glance.gain,
                !self.starts_scene,
                probabilities,
            );
            self.room.doubt(region, glance.cells, noise, probabilities);
        }
        self.steadier.update(probabilities, matte);
        if !self.tracker.has_lost_people() {
            self.room.learn(glance.cells, &self.steadier.steadied);
        }
    }

    /// For each cell, the probability that the matte is made from.
    pub fn probabilities(&self) -> &[u8] {
        &self.steadier.steadied
    }

    pub fn faces(&self) -> impl Iterator<Item = Face> {
        self.faces.iter().map(|known| known.face)
    }

    /// Brings the faces up to date, if that was last done `period_seconds` ago and anyone has moved since.
    pub fn update_faces(
        &mut self,
        finder: &mut dyn Finder,
        shape: CellShape,
        period_seconds: f32,
    ) -> Result<()> {
        let people = &self.tracker.people;
        // A face that is turned away is still where it was, as long as the person is.
        let is_on_someone = |known: &KnownFace| {
            people
                .iter()
                .any(|region| region.has_point(known.face.area.middle()))
        };
        self.faces.retain(is_on_someone);

        let seconds = self.seconds_since_faces;
        let has_moved = |region: &Region| self.motion.has_moved(region, seconds);
        if seconds < period_seconds || !people.iter().any(has_moved) {
            return Ok(());
        }
        self.seconds_since_faces = 0.0;
        let least_cells = LEAST_FACE_REGION_SHARE * people[0].cell_count as f32;
        for region in people.iter().take(MAX_FACE_REGIONS) {
            if region.cell_count as f32 >= least_cells {
                let found = faces::all_faces(finder, region, shape)?;
                merge_faces(&mut self.faces, region, found, seconds);
            }
        }
        Ok(())
    }
}

/// Puts the faces that were `found` on a region in place of those that were known there `seconds` ago.
fn merge_faces(faces: &mut Vec<KnownFace>, region: &Region, mut found: Vec<Face>, seconds: f32) {
    let mut others = found.clone();
    others.extend(faces.iter().map(|known| known.face));
    found.retain(|face| !others.iter().any(|other| faces::is_on_body_of(face, other)));
    if found.is_empty() {
        return;
    }
    let is_here = |known: &KnownFace| region.has_point(known.face.area.middle());
    let known_count = faces.iter().filter(|known| is_here(known)).count();
    // With as many faces as before, those that are missing have only moved.
    let has_lost_one = found.len() < known_count;
    faces.retain_mut(|known| {
        if !is_here(known) {
            return true;
        }
        known.lost_seconds += seconds;
        let is_found = found.iter().any(|face| is_same_face(face, &known.face));
        has_lost_one && !is_found && known.lost_seconds < LOST_FACE_SECONDS
    });
    faces.extend(found.into_iter().map(|face| KnownFace {
        face,
        lost_seconds: 0.0,
    }));
}
