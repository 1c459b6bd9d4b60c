//! A made-up room with things in it, and models that know exactly where those are.

use std::ops::Range;

use crate::error::Result;
use crate::plan::Subject;
use crate::plan::matte::{CELLS, Refine};
use crate::scene::cells::{Area, CELL_COUNT, Cell, CellShape};
use crate::scene::finder::{Face, Finder, Side};
use crate::scene::people::{Glance, People};

const SQUARE_CELLS: CellShape = CellShape(1.0);
/// The face model misses a face that has less than this share of its picture's height.
const LEAST_FACE_SHARE: f32 = 0.12;

pub fn gray(level: u8) -> Cell {
    u32::from_le_bytes([level, 128, 128, 0])
}

/// The places of an area's cells in a plane, as far as it lies in the picture.
pub fn cells_in(area: Area) -> impl Iterator<Item = usize> {
    let area = area.widened(0.0, 0.0);
    let columns = area.left as usize..area.right as usize;
    (area.top as usize..area.bottom as usize).flat_map(move |row| {
        let start = row * CELLS.width;
        start + columns.start..start + columns.end
    })
}

pub fn area(columns: Range<i32>, rows: Range<i32>) -> Area {
    Area {
        left: columns.start as f32,
        top: rows.start as f32,
        right: columns.end as f32,
        bottom: rows.end as f32,
    }
}

/// Something that the person model takes for a person.
#[derive(Clone, Debug)]
pub struct Thing {
    /// The first is the head, if it has one.
    pub parts: Vec<Area>,
    pub probability: u8,
    /// What the face model gives its head, seen as it is and mirrored.
    pub face_scores: Option<[f32; 2]>,
    /// Its stripes move when this changes, as clothes do on someone who gestures.
    pub pose: usize,
}

impl Thing {
    /// Someone whose head is `head` cells wide, and who reaches down to the picture's edge.
    pub fn person(middle: i32, top: i32, head: i32) -> Self {
        let shoulders = top + head;
        Self {
            parts: vec![
                area(middle - head / 2..middle + head / 2, top..shoulders),
                area(middle - head..middle + head, shoulders..CELLS.height as i32),
            ],
            probability: 255,
            face_scores: Some([3.0, 3.0]),
            pose: 0,
        }
    }

    pub fn furniture(area: Area, probability: u8) -> Self {
        Self {
            parts: vec![area],
            probability,
            face_scores: None,
            pose: 0,
        }
    }

    pub fn without_face(self) -> Self {
        Self {
            face_scores: None,
            ..self
        }
    }

    pub fn shift(&mut self, columns: f32) {
        for part in &mut self.parts {
            part.left += columns;
            part.right += columns;
        }
    }

    fn cells(&self) -> impl Iterator<Item = usize> {
        self.parts.iter().copied().flat_map(cells_in)
    }

    fn level_at(&self, index: usize) -> u8 {
        let column = (index % CELLS.width) as i32 - self.parts[0].left as i32;
        let is_stripe = (column + self.pose as i32).rem_euclid(8) < 2;
        if is_stripe { 80 } else { 50 }
    }
}

pub struct Models {
    /// Later ones are in front.
    pub things: Vec<Thing>,
    pub knows_faces: bool,
    /// What the person model was shown in the latest frame.
    pub crops: Vec<Area>,
}

fn assert_on_whole_cells(area: Area) {
    assert_eq!(area, area.moved_inside(), "a model is shown whole cells");
}

impl Finder for Models {
    fn find_person(&mut self, area: Area, _: Side, probabilities: &mut [u8]) -> Result<()> {
        assert_on_whole_cells(area);
        self.crops.push(area);
        let mut everywhere = vec![0; CELL_COUNT];
        for thing in &self.things {
            for index in thing.cells() {
                everywhere[index] = thing.probability;
            }
        }
        probabilities.fill(0);
        for index in cells_in(area) {
            probabilities[index] = everywhere[index];
        }
        Ok(())
    }

    fn knows_faces(&self) -> bool {
        self.knows_faces
    }

    fn find_faces(&mut self, area: Area, side: Side) -> Result<Vec<Face>> {
        assert_on_whole_cells(area);
        let mut faces = Vec::new();
        for thing in self.things.iter().filter(|_| self.knows_faces) {
            let head = thing.parts[0];
            if let Some(scores) = thing.face_scores
                && area.contains(head)
                && head.height() >= LEAST_FACE_SHARE * area.height()
            {
                faces.push(Face {
                    area: head,
                    score: scores[usize::from(side == Side::Mirrored)],
                });
            }
        }
        Ok(faces)
    }
}

pub struct Stage {
    pub models: Models,
    pub people: People,
    pub subject: Subject,
    pub shape: CellShape,
    pub wall: u8,
    pub frame_seconds: f32,
    random: fastrand::Rng,
    matte: Vec<Cell>,
}

impl Stage {
    pub fn new(things: &[Thing]) -> Self {
        Self {
            models: Models {
                things: things.to_vec(),
                knows_faces: true,
                crops: Vec::new(),
            },
            people: People::new(),
            subject: Subject::People,
            shape: SQUARE_CELLS,
            wall: 190,
            frame_seconds: 1.0 / 30.0,
            random: fastrand::Rng::with_seed(1),
            matte: vec![0; CELL_COUNT],
        }
    }

    pub fn thing(&mut self, index: usize) -> &mut Thing {
        &mut self.models.things[index]
    }

    /// Shows one frame, with a little noise.
    pub fn step(&mut self) {
        let mut levels = vec![self.wall; CELL_COUNT];
        for thing in &self.models.things {
            for index in thing.cells() {
                levels[index] = thing.level_at(index);
            }
        }
        let mut grain = vec![0; CELL_COUNT];
        self.random.fill(&mut grain);
        let pairs = levels.into_iter().zip(grain);
        let cells: Vec<Cell> = pairs
            .map(|(level, grain)| gray(level + grain % 2))
            .collect();
        let glance = Glance {
            cells: &cells,
            shape: self.shape,
            gain: 1.0,
            elapsed_seconds: self.frame_seconds,
            shows_matte: true,
        };
        self.models.crops.clear();
        self.people
            .update(&mut self.models, &glance, self.subject, &mut self.matte)
            .unwrap();
        self.people
            .update_faces(&mut self.models, self.shape, 0.2)
            .unwrap();
    }

    /// Shows frames for so long, and calls `after_each` after each.
    pub fn play(&mut self, seconds: f32, mut after_each: impl FnMut(&mut Self)) {
        for _ in 0..(seconds / self.frame_seconds + 0.01) as usize {
            self.step();
            after_each(self);
        }
    }

    pub fn wait(&mut self, seconds: f32) {
        self.play(seconds, |_| {});
    }

    fn is_shown(&self, index: usize) -> bool {
        self.people.probabilities()[index] >= Refine::PERSON
    }

    fn is_hidden(&self, index: usize) -> bool {
        self.people.probabilities()[index] <= Refine::ROOM
    }

    /// Whether all of that thing is shown.
    pub fn shows(&self, thing: usize) -> bool {
        let mut cells = self.models.things[thing].cells();
        cells.all(|index| self.is_shown(index))
    }

    pub fn hides(&self, thing: usize) -> bool {
        let mut cells = self.models.things[thing].cells();
        cells.all(|index| self.is_hidden(index))
    }

    pub fn hides_area(&self, area: Area) -> bool {
        cells_in(area).all(|index| self.is_hidden(index))
    }

    /// Whether the matte is empty.
    pub fn covers_all(&self) -> bool {
        self.matte.iter().all(|cell| cell.to_le_bytes()[3] == 0)
    }
}
