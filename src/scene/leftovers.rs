//! Tells people from what the model still takes for them once they have gone.
//!
//! Someone who walks past a sofa can hand their region on to it. So a region that has changed its shape since it last
//! showed a face is searched for one again. If it has none, and does not move either, it is a leftover.

use super::cells::CELL_COUNT;
use super::motion::Motion;
use super::regions::Region;

/// A region has strayed if what it shares with its shape at its last face is less than this share of the two together.
const SAME_SHAPE_SHARE: f32 = 0.6;
/// Such regions are searched for a face at this period, in seconds.
const SEARCH_PERIOD: f32 = 0.5;

/// A region needs a face once it has been still for so many seconds, if this share of it looks like the known room.
/// Less is enough if it has strayed. It need not have: the face may last have been seen right in front of the sofa.
const ROOM_SHARE: f32 = 0.6;
const STRAYED_ROOM_SHARE: f32 = 0.3;
const ROOM_SECONDS: f32 = 0.2;
/// The same if it has less than this share of the most cells that it has had, as a chair does.
const SMALL_SHARE: f32 = 0.5;
const SMALL_SECONDS: f32 = 1.0;
/// The same if it has strayed.
const STRAYED_SECONDS: f32 = 1.5;
/// And in any case after this long. Nobody sits so still.
const LIFELESS_SECONDS: f32 = 20.0;

/// What is known of one region.
pub struct Evidence<'a> {
    pub region: &'a Region,
    /// How many of its cells look as they did when they were room.
    pub room_cells: usize,
    /// The most cells that it has had since it showed a face.
    pub peak_cells: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Demand {
    Nothing,
    /// It is searched for a face, but stays without one.
    Search,
    /// It goes unless it shows a face.
    Face,
}

pub struct Leftovers {
    /// For each cell of a region that showed a face, how many cells that region had then. Elsewhere it is 0.
    shape_at_face: Vec<u16>,
    seconds_since_search: f32,
    is_search_due: bool,
}

impl Leftovers {
    pub fn new() -> Self {
        Self {
            shape_at_face: vec![0; CELL_COUNT],
            seconds_since_search: 0.0,
            is_search_due: false,
        }
    }

    pub fn advance(&mut self, elapsed_seconds: f32) {
        self.seconds_since_search += elapsed_seconds;
        self.is_search_due = self.seconds_since_search >= SEARCH_PERIOD;
        if self.is_search_due {
            self.seconds_since_search = 0.0;
        }
    }

    /// `people` are all the regions that are shown, so that the shapes of those who have gone are forgotten.
    pub fn note_face(&mut self, region: &Region, people: &[Region]) {
        let mut shapes = vec![0; CELL_COUNT];
        for run in people.iter().flat_map(|person| &person.runs) {
            shapes[run.cells()].copy_from_slice(&self.shape_at_face[run.cells()]);
        }
        region.fill(&mut shapes, region.cell_count as u16);
        self.shape_at_face = shapes;
    }

    fn has_strayed(&self, region: &Region) -> bool {
        let shared = region.count(&self.shape_at_face, |size| size > 0);
        let sizes = region
            .runs
            .iter()
            .flat_map(|run| &self.shape_at_face[run.cells()]);
        let size_at_face = usize::from(sizes.copied().max().unwrap_or(0)).max(shared);
        (shared as f32) < SAME_SHAPE_SHARE * (region.cell_count + size_at_face - shared) as f32
    }

    pub fn demand(&self, evidence: &Evidence, motion: &Motion) -> Demand {
        let region = evidence.region;
        let cells = region.cell_count as f32;
        let has_strayed = self.has_strayed(region);
        let room_share = if has_strayed {
            STRAYED_ROOM_SHARE
        } else {
            ROOM_SHARE
        };
        let patience_seconds = if evidence.room_cells as f32 >= room_share * cells {
            ROOM_SECONDS
        } else if cells < SMALL_SHARE * evidence.peak_cells as f32 {
            SMALL_SECONDS
        } else if has_strayed {
            STRAYED_SECONDS
        } else {
            LIFELESS_SECONDS
        };
        if !motion.has_moved(region, patience_seconds) {
            Demand::Face
        } else if has_strayed && self.is_search_due {
            Demand::Search
        } else {
            Demand::Nothing
        }
    }
}
