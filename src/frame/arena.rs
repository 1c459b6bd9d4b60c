//! Lays out buffers in one block, so that those which are never needed at the same time share memory.

use std::ops::{Range, RangeInclusive};

/// A buffer that needs a place.
pub struct Reservation {
    /// In whatever unit the block is measured in.
    pub length: usize,
    /// From the step that first writes it to the step that last reads it.
    pub steps: RangeInclusive<usize>,
}

impl Reservation {
    fn is_needed_with(&self, other: &Self) -> bool {
        self.steps.start() <= other.steps.end() && other.steps.start() <= self.steps.end()
    }
}

/// Gives each buffer in turn the lowest place that is free during all its steps.
pub fn place_in_arena(reservations: &[Reservation]) -> Vec<Range<usize>> {
    let mut places: Vec<Range<usize>> = Vec::with_capacity(reservations.len());
    for reservation in reservations {
        let mut taken: Vec<&Range<usize>> = Vec::new();
        for (place, earlier) in places.iter().zip(reservations) {
            if earlier.is_needed_with(reservation) {
                taken.push(place);
            }
        }
        taken.sort_by_key(|place| place.start);

        let mut start = 0;
        for place in taken {
            if start + reservation.length <= place.start {
                break;
            }
            start = start.max(place.end);
        }
        places.push(start..start + reservation.length);
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_of_any_length_takes_two_places() {
        let chain: Vec<_> = (0..9)
            .map(|step| Reservation {
                length: 10,
                steps: step..=step + 1,
            })
            .collect();
        assert_eq!(
            place_in_arena(&chain).iter().map(|place| place.end).max(),
            Some(20)
        );
    }

    #[test]
    fn buffers_that_are_needed_together_never_overlap() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut reservations = Vec::new();
        for _ in 0..200 {
            let first = random.usize(..100);
            reservations.push(Reservation {
                length: random.usize(1..50),
                steps: first..=first + random.usize(..9),
            });
        }
        let places = place_in_arena(&reservations);
        for step in 0..110 {
            let needed =
                (0..places.len()).filter(|&index| reservations[index].steps.contains(&step));
            let mut used: Vec<_> = needed.map(|index| &places[index]).collect();
            used.sort_by_key(|place| place.start);
            assert!(
                used.windows(2).all(|pair| pair[0].end <= pair[1].start),
                "step {step}"
            );
        }
    }
}
