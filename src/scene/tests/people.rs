//! Who is shown, and where the model looks.

use super::stage::{Stage, Thing, area};
use crate::plan::Subject;
use crate::scene::cells::Area;

fn sitter() -> Thing {
    Thing::person(128, 40, 24)
}

fn coat_stand() -> Thing {
    Thing::person(30, 50, 16).without_face()
}

#[test]
fn a_region_with_no_face_is_never_shown_even_if_it_moves() {
    let mut stage = Stage::new(&[sitter().without_face()]);
    stage.play(2.0, |stage| assert!(stage.covers_all()));
    stage.play(2.0, |stage| {
        assert!(stage.covers_all());
        stage.thing(0).shift(1.0);
    });
}

#[test]
fn a_face_that_fails_the_second_look_admits_nothing() {
    let mut stage = Stage::new(&[sitter()]);
    stage.thing(0).face_scores = Some([3.0, 0.5]);
    stage.play(2.0, |stage| assert!(stage.covers_all()));
}

#[test]
fn the_first_frame_shows_the_person_and_not_the_furniture() {
    let mut stage = Stage::new(&[sitter(), coat_stand()]);
    stage.play(1.0, |stage| assert!(stage.shows(0) && stage.hides(1)));
}

#[test]
fn a_person_who_turns_away_stays() {
    let mut stage = Stage::new(&[sitter()]);
    stage.frame_seconds = 0.1;
    stage.step();
    stage.thing(0).face_scores = None;
    stage.play(30.0, |stage| {
        assert!(stage.shows(0));
        assert_eq!(stage.people.faces().count(), 1);
        stage.thing(0).pose += 1;
    });
}

#[test]
fn a_person_who_sits_still_is_never_eaten() {
    let mut stage = Stage::new(&[sitter()]);
    stage.frame_seconds = 0.2;
    stage.play(45.0, |stage| assert!(stage.shows(0)));
    stage.thing(0).face_scores = None;
    stage.play(10.0, |stage| assert!(stage.shows(0)));
}

#[test]
fn a_still_person_is_not_eaten_while_another_moves() {
    let mut stage = Stage::new(&[Thing::person(70, 40, 24), Thing::person(180, 40, 24)]);
    stage.play(3.0, |stage| {
        assert!(stage.shows(0) && stage.shows(1));
        stage.thing(0).pose += 1;
    });
}

#[test]
fn someone_further_back_who_looks_down_and_keeps_still_stays() {
    let mut stage = Stage::new(&[Thing::person(80, 20, 32), Thing::person(190, 80, 14)]);
    stage.step();
    stage.thing(1).face_scores = None;
    stage.play(4.0, |stage| {
        assert!(stage.shows(0) && stage.shows(1));
        stage.thing(0).pose += 1;
    });
}

#[test]
fn someone_who_joins_further_back_and_then_looks_down_stays() {
    let mut stage = Stage::new(&[Thing::person(80, 20, 32)]);
    stage.wait(0.3);
    stage.models.things.push(Thing::person(190, 80, 14));
    stage.wait(0.5);
    stage.thing(1).face_scores = None;
    stage.play(3.0, |stage| assert!(stage.shows(0) && stage.shows(1)));
}

#[test]
fn someone_who_enters_anywhere_is_shown_within_half_a_second() {
    let entrances = [(14, 30, 16), (242, 30, 16), (90, 100, 10), (215, 110, 8)];
    for rate in [30.0, 15.0] {
        for present in [vec![], vec![sitter()]] {
            for (middle, top, head) in entrances {
                let mut stage = Stage::new(&present);
                stage.frame_seconds = 1.0 / rate;
                stage.wait(0.4);
                stage.models.things.push(Thing::person(middle, top, head));
                stage.wait(0.5);
                for thing in 0..=present.len() {
                    assert!(stage.shows(thing), "{thing}, at {middle} and {rate} fps");
                }
            }
        }
    }
}

#[test]
fn someone_who_walks_in_and_stops_is_shown_within_half_a_second_of_their_face() {
    for rate in [30.0, 15.0] {
        for frames_before in 6..11 {
            let mut stage = Stage::new(&[sitter(), Thing::person(-20, 40, 20)]);
            stage.frame_seconds = 1.0 / rate;
            for _ in 0..frames_before {
                stage.step();
            }
            while stage.thing(1).parts[0].left < 0.0 {
                stage.step();
                stage.thing(1).shift(90.0 / rate);
            }
            stage.wait(0.5);
            assert!(stage.shows(0) && stage.shows(1), "{rate} fps");
        }
    }
}

#[test]
fn two_or_three_people_are_shown_with_their_faces() {
    // The last three sit shoulder to shoulder, and are one region.
    for middles in [&[60, 190][..], &[40, 128, 216], &[88, 128, 168]] {
        let things: Vec<Thing> = middles.iter().map(|&x| Thing::person(x, 50, 20)).collect();
        let mut stage = Stage::new(&things);
        stage.play(1.0, |stage| {
            assert!((0..things.len()).all(|thing| stage.shows(thing)));
            assert_eq!(stage.people.faces().count(), things.len(), "{middles:?}");
            stage.thing(0).pose += 1;
        });
    }
}

#[test]
fn the_crop_is_close_and_stays_put_for_small_moves() {
    let mut stage = Stage::new(&[sitter()]);
    stage.wait(0.2);
    let crop = stage.models.crops[0];
    assert!(crop.width() < 0.5 * Area::WHOLE.width(), "{crop:?}");
    let mut moves = [1.0, 1.0, -1.0, -1.0, -1.0, -1.0, 1.0, 1.0].iter().cycle();
    stage.play(3.0, |stage| {
        assert_eq!(stage.models.crops, [crop]);
        stage.thing(0).shift(*moves.next().unwrap());
    });
}

#[test]
fn the_crop_never_cuts_a_fast_mover() {
    for cells_a_frame in [3.0, 8.0, 16.0, 24.0] {
        let mut stage = Stage::new(&[Thing::person(30, 90, 20)]);
        stage.wait(0.2);
        while stage.thing(0).parts[1].right + cells_a_frame < Area::WHOLE.right {
            stage.thing(0).shift(cells_a_frame);
            stage.step();
            assert!(stage.shows(0), "{cells_a_frame} cells a frame");
        }
    }
}

#[test]
fn an_arm_that_shoots_out_of_the_crop_is_shown_at_once() {
    let mut stage = Stage::new(&[Thing::person(60, 80, 20)]);
    stage.wait(0.2);
    stage.thing(0).parts.push(area(80..125, 100..108));
    stage.step();
    assert!(stage.shows(0));
}

#[test]
fn the_crop_closes_in_again_after_a_walk() {
    let mut stage = Stage::new(&[Thing::person(30, 90, 20)]);
    stage.play(0.7, |stage| stage.thing(0).shift(8.0));
    stage.wait(2.5);
    let crop = stage.models.crops[0];
    assert!(stage.shows(0) && crop.width() < 75.0, "{crop:?}");
}

#[test]
fn a_hand_that_comes_up_beside_the_person_is_shown_until_it_lies_still() {
    let mut stage = Stage::new(&[sitter()]);
    stage.wait(0.2);
    let hand = Thing::furniture(area(160..172, 124..144), 255);
    stage.models.things.push(hand);
    stage.step();
    assert!(stage.shows(1));
    stage.wait(1.5);
    assert!(stage.shows(0) && stage.hides(1));
}

#[test]
fn a_chair_goes_after_the_person_has_left_it() {
    let chair = Thing::furniture(area(110..146, 100..144), 255);
    let mut stage = Stage::new(&[chair, sitter()]);
    stage.wait(0.5);
    while stage.thing(1).parts[1].left < Area::WHOLE.right {
        stage.thing(1).shift(5.0);
        stage.step();
    }
    stage.wait(1.5);
    stage.play(2.0, |stage| assert!(stage.covers_all()));
    assert_eq!(stage.people.faces().count(), 0);
}

#[test]
fn a_large_thing_that_never_moves_goes_in_the_end() {
    let mut stage = Stage::new(&[sitter()]);
    stage.frame_seconds = 0.25;
    stage.step();
    stage.thing(0).face_scores = None;
    stage.wait(21.0);
    assert!(stage.covers_all());
}

#[test]
fn doubtful_furniture_is_dropped_once_the_person_has_moved() {
    let headrest = Thing::furniture(area(150..175, 70..120), 170);
    let away_from_the_person = area(156..175, 70..120);
    let mut stage = Stage::new(&[headrest, sitter()]);
    stage.wait(1.0);
    assert!(!stage.hides_area(away_from_the_person));
    stage.play(1.5, |stage| stage.thing(1).pose += 1);
    stage.play(1.0, |stage| {
        assert!(stage.hides_area(away_from_the_person) && stage.shows(1));
    });
}

#[test]
fn someone_whom_the_model_loses_for_a_moment_needs_no_face_to_come_back() {
    for (lost_seconds, is_back) in [(0.2, true), (1.0, false)] {
        let mut stage = Stage::new(&[sitter()]);
        stage.wait(0.2);
        stage.thing(0).face_scores = None;
        stage.thing(0).probability = 0;
        stage.wait(lost_seconds);
        stage.thing(0).probability = 255;
        stage.play(1.0, |stage| stage.thing(0).pose += 1);
        assert_eq!(stage.shows(0), is_back, "after {lost_seconds} s");
    }
}

#[test]
fn any_subject_needs_no_face_until_the_rule_changes() {
    let hands = Thing::furniture(area(100..150, 90..144), 255);
    let mut stage = Stage::new(&[hands]);
    stage.subject = Subject::Any;
    stage.frame_seconds = 0.25;
    stage.play(25.0, |stage| assert!(stage.shows(0)));
    stage.subject = Subject::People;
    stage.step();
    assert!(stage.covers_all());
}

#[test]
fn without_the_face_model_all_is_shown_until_it_comes() {
    let mut stage = Stage::new(&[sitter(), coat_stand()]);
    stage.models.knows_faces = false;
    stage.play(1.5, |stage| assert!(stage.shows(0) && stage.shows(1)));
    stage.models.knows_faces = true;
    stage.step();
    assert!(stage.shows(0) && stage.hides(1));
}

#[test]
fn a_cut_carries_nothing_over_and_gets_the_looks_of_a_first_frame() {
    let mut stage = Stage::new(&[sitter()]);
    stage.step();
    let first_looks = stage.models.crops.len();
    stage.wait(0.5);
    assert!(stage.models.crops.len() < first_looks);

    let wardrobe = Thing::furniture(area(90..160, 10..144), 255);
    stage.models.things = vec![wardrobe, Thing::person(220, 60, 20)];
    stage.wall = 120;
    stage.step();
    assert!(stage.hides(0) && stage.shows(1));
    assert_eq!(stage.models.crops.len(), first_looks);
    let faces: Vec<Area> = stage.people.faces().map(|face| face.area).collect();
    assert_eq!(faces, [stage.thing(1).parts[0]]);
}

#[test]
fn a_lamp_does_not_lose_a_person_who_has_turned_away() {
    let mut stage = Stage::new(&[sitter()]);
    stage.wait(0.3);
    assert!(!stage.people.has_new_light);
    stage.thing(0).face_scores = None;
    stage.wall = 240;
    stage.step();
    assert!(stage.shows(0) && stage.people.has_new_light);
}

#[test]
fn after_a_pause_a_face_is_needed_again() {
    let mut stage = Stage::new(&[sitter()]);
    stage.wait(0.3);
    stage.thing(0).face_scores = None;
    stage.frame_seconds = 5.0;
    stage.step();
    assert!(stage.covers_all());
}

#[test]
fn a_large_sofa_goes_after_the_person_has_walked_past_it() {
    let sofa = Thing::furniture(area(170..240, 80..144), 255);
    let mut stage = Stage::new(&[sofa, Thing::person(60, 30, 24)]);
    stage.wait(0.5);
    while stage.thing(1).parts[1].left < Area::WHOLE.right {
        stage.thing(1).shift(4.0);
        stage.step();
    }
    stage.wait(0.4);
    stage.play(2.0, |stage| assert!(stage.covers_all()));
}
