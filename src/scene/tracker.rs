//! Decides which of the model's regions are people, and keeps the model's crop on them.
//!
//! The model can be sure of a person in an empty room. So a region is admitted only once it has shown a face. It
//! then stays for as long as it can be followed from frame to frame, because people look down and turn away.

use super::cells::{Area, CELL_COUNT, CellShape};
use super::crop::{self, Crop};
use super::faces;
use super::finder::{Finder, Side};
use super::leftovers::{Demand, Evidence, Leftovers};
use super::motion::Motion;
use super::regions::{self, Region, bounds_of, cell_count_of};
use crate::error::Result;
use crate::plan::Subject;
use crate::plan::matte::CELLS;

/// A smaller region is not searched for a face.
const LEAST_PERSON_CELLS: usize = 40;
/// Nor are more regions than this in one frame, the largest first.
const MAX_CANDIDATES: usize = 4;
/// A region goes on from the frame before if this share of it was people then, or it has this share of them.
const SAME_REGION_SHARE: f32 = 0.15;
/// When the whole picture has changed, it takes this share of both.
const SAME_AFTER_CUT_SHARE: f32 = 0.75;
/// People whom the model has lost are known again without a face for so many seconds.
const LOST_SECONDS: f32 = 0.5;

/// A thorough look tries crops with these margins, because the model takes other furniture for the person in each.
const THOROUGH_MARGINS: [f32; 3] = [0.03, 0.07, 0.11];

/// People who are cut even by a crop that has just grown are looked for with these margins, one after the other.
const CHASE_MARGINS: [f32; 2] = [0.4, 1.0];

/// A region in the crop may be a hand if it has at most this share of the people's cells, and this share of it moves.
const HAND_SHARE: f32 = 0.25;
const HAND_MOVING_SHARE: f32 = 0.3;

/// While something moves outside the crop, the whole picture is searched at this period, in seconds.
const SEARCH_PERIOD: f32 = 0.15;
/// With nobody in view it is searched at this period even if nothing moves.
const EMPTY_SEARCH_PERIOD: f32 = 1.0;
/// So many cells must have moved.
const SEARCH_MOVED_CELLS: usize = 20;
/// The model's outline varies by so many cells between two looks. What lies that near is not a newcomer.
const OUTLINE_CELLS: usize = 3;

/// What the tracker is told of one frame.
pub struct Frame<'a> {
    pub finder: &'a mut dyn Finder,
    pub motion: &'a mut Motion,
    /// Counts a region's cells that look as they did when they were room.
    pub count_room_cells: &'a dyn Fn(&Region) -> usize,
    pub shape: CellShape,
    pub subject: Subject,
    pub elapsed_seconds: f32,
}

impl Frame<'_> {
    fn needs_faces(&self) -> bool {
        self.subject == Subject::People && self.finder.knows_faces()
    }

    /// As `is_person`, but only the largest regions are searched for a face. `rank` is 0 for the largest.
    fn admits(&mut self, region: &Region, rank: usize) -> Result<bool> {
        let may_be_searched = rank < MAX_CANDIDATES || !self.needs_faces();
        Ok(may_be_searched && self.is_person(region)?)
    }

    fn is_person(&mut self, region: &Region) -> Result<bool> {
        if !self.needs_faces() {
            return Ok(true);
        }
        Ok(region.cell_count >= LEAST_PERSON_CELLS
            && faces::has_sure_face(self.finder, region, self.shape)?)
    }
}

pub struct Tracker {
    /// For each cell, the model's probability of a person. Only people's regions are left in it.
    pub probabilities: Vec<u8>,
    /// The people in the latest frame.
    pub people: Vec<Region>,
    /// Those who were admitted in the latest frame.
    pub newcomers: Vec<Region>,
    /// For each cell that was people when they were last seen, the most cells that its region has had since it
    /// showed a face. Elsewhere it is 0.
    peak_cells: Vec<u16>,
    was_people_count: usize,
    leftovers: Leftovers,
    /// `None` with nobody in view.
    crop: Option<Crop>,
    lost_seconds: f32,
    seconds_since_search: f32,
    /// A further answer of the model.
    other_look: Vec<u8>,
}

impl Tracker {
    pub fn new() -> Self {
        Self {
            probabilities: vec![0; CELL_COUNT],
            people: Vec::new(),
            newcomers: Vec::new(),
            peak_cells: vec![0; CELL_COUNT],
            was_people_count: 0,
            leftovers: Leftovers::new(),
            crop: None,
            lost_seconds: 0.0,
            seconds_since_search: 0.0,
            other_look: vec![0; CELL_COUNT],
        }
    }

    /// For a first frame, or one after a cut, in which no cell counts as moving. A `thorough` look is the mean of six.
    pub fn start_afresh(&mut self, frame: &mut Frame, thorough: bool) -> Result<()> {
        self.newcomers.clear();
        self.seconds_since_search = 0.0;
        frame
            .finder
            .find_person(Area::WHOLE, Side::AsItIs, &mut self.other_look)?;
        let mut people = Vec::new();
        let mut has_seen_a_face = false;
        for (rank, region) in regions::find(&self.other_look).into_iter().enumerate() {
            // A lamp that is switched on, or a camera that is moved, leaves the people where they were.
            if self.is_in_old_place(&region) {
                people.push(region);
            } else if frame.admits(&region, rank)? {
                restart_peak(&mut self.peak_cells, &region);
                has_seen_a_face = true;
                people.push(region);
            }
        }
        self.remember(people);
        self.crop = None;

        if let Some(bounds) = bounds_of(&self.people) {
            if thorough {
                self.look_thoroughly(frame, bounds)?;
            } else {
                frame.finder.find_person(
                    crop::around(bounds, frame.shape),
                    Side::AsItIs,
                    &mut self.probabilities,
                )?;
            }
            let (people, _) = self.keep_people(frame);
            let people = self.without_broken_off_parts(frame, people)?;
            self.remember(people);
            if has_seen_a_face {
                for region in &self.people {
                    self.leftovers.note_face(region, &self.people);
                }
            }
            self.crop = bounds_of(&self.people).map(|bounds| Crop::new(bounds, frame.shape));
        } else {
            self.probabilities.fill(0);
        }
        Ok(())
    }

    /// A closer look often parts furniture from the person whom it touched. So there are no more people than were
    /// admitted, the largest first, unless the others have faces of their own.
    fn without_broken_off_parts(
        &mut self,
        frame: &mut Frame,
        regions: Vec<Region>,
    ) -> Result<Vec<Region>> {
        let mut people = Vec::new();
        for (rank, region) in regions.into_iter().enumerate() {
            if rank < self.people.len() || frame.admits(&region, rank)? {
                people.push(region);
            } else {
                region.fill(&mut self.probabilities, 0);
            }
        }
        Ok(people)
    }

    /// Takes the mean over both sides of several crops. Each crop goes by the mean so far.
    fn look_thoroughly(&mut self, frame: &mut Frame, mut bounds: Area) -> Result<()> {
        let mut sums = vec![0u16; CELL_COUNT];
        let mut look_count = 0;
        for margin in THOROUGH_MARGINS {
            let area = crop::with_margin(bounds, frame.shape, margin);
            for side in [Side::AsItIs, Side::Mirrored] {
                frame.finder.find_person(area, side, &mut self.other_look)?;
                look_count += 1;
                for ((sum, mean), &found) in sums
                    .iter_mut()
                    .zip(&mut self.probabilities)
                    .zip(&self.other_look)
                {
                    *sum += u16::from(found);
                    *mean = (*sum / look_count) as u8;
                }
            }
            let mut people = regions::find(&self.probabilities);
            people.retain(|region| self.goes_on(region));
            bounds = bounds_of(&people).unwrap_or(bounds);
        }
        Ok(())
    }

    /// Whether the model has just lost the people, who may well be there still.
    pub fn has_lost_people(&self) -> bool {
        self.lost_seconds > 0.0
    }

    /// For a frame that follows on from the last.
    pub fn follow(&mut self, frame: &mut Frame) -> Result<()> {
        self.newcomers.clear();
        self.seconds_since_search += frame.elapsed_seconds;
        let had_people = !self.people.is_empty();
        let strangers = self.look_at_crop(frame)?;
        self.drop_leftovers(frame)?;

        let has_just_lost_them = had_people && self.people.is_empty();
        if has_just_lost_them || self.is_search_due(frame, &strangers) {
            self.search(frame, strangers)?;
        }
        Ok(())
    }

    /// Finds the people again in their crop. Returns the other regions there.
    fn look_at_crop(&mut self, frame: &mut Frame) -> Result<Vec<Region>> {
        let Some(mut crop) = self.crop.take() else {
            self.probabilities.fill(0);
            return Ok(Vec::new());
        };
        let (people, strangers) = self.look_until_uncut(frame, &mut crop)?;
        if let Some(bounds) = bounds_of(&people) {
            crop.follow(bounds, frame.shape, frame.elapsed_seconds);
        } else {
            self.lost_seconds += frame.elapsed_seconds;
            if self.lost_seconds < LOST_SECONDS {
                self.people.clear();
                self.crop = Some(crop);
                return Ok(strangers);
            }
        }
        self.crop = Some(crop).filter(|_| !people.is_empty());
        self.remember(people);
        Ok(strangers)
    }

    /// Gives the people and the other regions. While the people reach the edge of what the model saw, it sees more.
    fn look_until_uncut(
        &mut self,
        frame: &mut Frame,
        crop: &mut Crop,
    ) -> Result<(Vec<Region>, Vec<Region>)> {
        let mut area = crop.area;
        let mut has_grown = false;
        let mut chase_margins = CHASE_MARGINS.into_iter();
        loop {
            frame
                .finder
                .find_person(area, Side::AsItIs, &mut self.probabilities)?;
            let (people, others) = self.keep_people(frame);
            let Some(bounds) = bounds_of(&people).filter(|&bounds| crop::cuts(area, bounds)) else {
                return Ok((people, others));
            };
            if !has_grown {
                has_grown = true;
                crop.follow(bounds, frame.shape, 0.0);
                area = crop.area;
            } else if let Some(margin) = chase_margins.next() {
                area = crop::with_margin(bounds, frame.shape, margin);
            } else {
                return Ok((people, others));
            }
        }
    }

    /// Sorts the regions of `probabilities` into people and others, and erases the others.
    fn keep_people(&mut self, frame: &Frame) -> (Vec<Region>, Vec<Region>) {
        let is_kept = |region: &Region| {
            !frame.needs_faces() || self.goes_on(region) || self.is_hand(region, frame.motion)
        };
        let (people, others): (Vec<_>, Vec<_>) = regions::find(&self.probabilities)
            .into_iter()
            .partition(is_kept);
        for region in &others {
            region.fill(&mut self.probabilities, 0);
        }
        (people, others)
    }

    fn shared_cells(&self, region: &Region) -> f32 {
        region.count(&self.peak_cells, |peak| peak > 0) as f32
    }

    fn goes_on(&self, region: &Region) -> bool {
        self.shared_cells(region)
            > SAME_REGION_SHARE * region.cell_count.min(self.was_people_count) as f32
    }

    fn is_in_old_place(&self, region: &Region) -> bool {
        let is_like = |old: &Region| {
            let larger = region.cell_count.max(old.cell_count);
            old.bounds.has_point(region.bounds.middle())
                && self.shared_cells(region) > SAME_AFTER_CUT_SHARE * larger as f32
        };
        self.people.iter().any(is_like)
    }

    /// A hand that comes up from below the picture touches nobody.
    fn is_hand(&self, region: &Region, motion: &Motion) -> bool {
        let cells = region.cell_count as f32;
        let is_small = region.cell_count >= LEAST_PERSON_CELLS
            && cells < HAND_SHARE * self.was_people_count as f32;
        is_small && motion.moved_cells(region, 0.0) as f32 > HAND_MOVING_SHARE * cells
    }

    /// The most cells that a region has had, as part of those that it comes from.
    fn peak_of(&self, region: &Region) -> u16 {
        let most = |peaks: &[u16]| peaks.iter().copied().max().unwrap_or(0);
        let runs = region.runs.iter();
        let inherited = match runs.map(|run| most(&self.peak_cells[run.cells()])).max() {
            // What comes from nowhere and has shown no face is a hand, which belongs to someone.
            None | Some(0) => most(&self.peak_cells),
            Some(peak) => peak,
        };
        inherited.max(region.cell_count as u16)
    }

    fn remember(&mut self, people: Vec<Region>) {
        let peaks: Vec<u16> = people.iter().map(|region| self.peak_of(region)).collect();
        self.peak_cells.fill(0);
        for (region, peak) in people.iter().zip(peaks) {
            region.fill(&mut self.peak_cells, peak);
        }
        self.was_people_count = cell_count_of(&people);
        self.people = people;
        self.lost_seconds = 0.0;
    }

    fn drop_leftovers(&mut self, frame: &mut Frame) -> Result<()> {
        if !frame.needs_faces() {
            return Ok(());
        }
        self.leftovers.advance(frame.elapsed_seconds);
        let mut dropped = Vec::new();
        for (rank, region) in self.people.iter().enumerate() {
            let evidence = Evidence {
                region,
                room_cells: (frame.count_room_cells)(region),
                peak_cells: self.peak_of(region).into(),
            };
            let demand = self.leftovers.demand(&evidence, frame.motion);
            if demand == Demand::Nothing {
                continue;
            }
            if frame.is_person(region)? {
                if demand == Demand::Face {
                    // A face is as good as a movement, so it is not looked for on every frame.
                    region.fill(&mut frame.motion.still_seconds, Motion::INSTANT);
                }
                restart_peak(&mut self.peak_cells, region);
                self.leftovers.note_face(region, &self.people);
            } else if demand == Demand::Face {
                region.fill(&mut self.probabilities, 0);
                dropped.push(rank);
            }
        }
        if !dropped.is_empty() {
            let mut people = std::mem::take(&mut self.people);
            for rank in dropped.into_iter().rev() {
                people.remove(rank);
            }
            self.crop.take_if(|_| people.is_empty());
            self.remember(people);
        }
        Ok(())
    }

    fn is_search_due(&self, frame: &Frame, strangers: &[Region]) -> bool {
        let seconds = self.seconds_since_search;
        if seconds < SEARCH_PERIOD {
            return false;
        }
        if self.people.is_empty() && seconds >= EMPTY_SEARCH_PERIOD {
            return true;
        }
        let is_candidate = |region: &Region| {
            region.cell_count >= LEAST_PERSON_CELLS && frame.motion.has_moved(region, SEARCH_PERIOD)
        };
        strangers.iter().any(is_candidate)
            || self.moved_outside_crop(frame.motion) >= SEARCH_MOVED_CELLS
    }

    fn moved_outside_crop(&self, motion: &Motion) -> usize {
        let count = |cells: &[f32]| {
            cells
                .iter()
                .filter(|&&seconds| seconds <= SEARCH_PERIOD)
                .count()
        };
        let mut moved = count(&motion.still_seconds);
        if let Some(Crop { area, .. }) = &self.crop {
            for row in area.top as usize..area.bottom as usize {
                moved -= count(
                    &motion.still_seconds[row * CELLS.width..]
                        [area.left as usize..area.right as usize],
                );
            }
        }
        moved
    }

    /// Looks for newcomers among `strangers`, who are in the crop, and in the whole picture.
    fn search(&mut self, frame: &mut Frame, mut strangers: Vec<Region>) -> Result<()> {
        self.seconds_since_search = 0.0;
        frame
            .finder
            .find_person(Area::WHOLE, Side::AsItIs, &mut self.other_look)?;
        for region in self.people.iter().chain(&strangers) {
            region.fill_with_margin(&mut self.other_look, 0, OUTLINE_CELLS);
        }
        let mut candidates = regions::find(&self.other_look);
        candidates.append(&mut strangers);
        candidates.sort_by_key(|region| std::cmp::Reverse(region.cell_count));
        // Beside known people, what has not moved has been searched before.
        let is_fresh = |region: &Region| {
            self.people.is_empty() || frame.motion.has_moved(region, 2.0 * SEARCH_PERIOD)
        };
        candidates.retain(|region| region.cell_count >= LEAST_PERSON_CELLS && is_fresh(region));

        for region in candidates.into_iter().take(MAX_CANDIDATES) {
            if frame.is_person(&region)? {
                restart_peak(&mut self.peak_cells, &region);
                self.leftovers
                    .note_face(&region, &[&self.people[..], &self.newcomers].concat());
                self.newcomers.push(region);
            }
        }
        let everyone = [&self.people[..], &self.newcomers].concat();
        if let Some(bounds) = bounds_of(&everyone).filter(|_| !self.newcomers.is_empty()) {
            self.remember(everyone);
            self.crop = Some(Crop::new(bounds, frame.shape));
            self.look_at_crop(frame)?;
        }
        Ok(())
    }
}

/// A region that has shown a face is a person at the size that it has now.
fn restart_peak(peak_cells: &mut [u16], region: &Region) {
    const { assert!(CELL_COUNT <= u16::MAX as usize) };
    region.fill(peak_cells, region.cell_count as u16);
}
