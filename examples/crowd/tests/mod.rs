//! Quick versions of the checks of `--validate`, and tests of the parts around the model.

mod flow;
mod orders;
mod recipes;

use clap::{CommandFactory, ValueEnum};
use hecs_spatial::glam::vec2;

use crate::scenario::{Scenario, gates, map};
use crate::trajectories::Trajectories;
use crate::validate::watch::Watch;
use crate::validate::{Check, Trials};

fn assert_passes(experiment: impl FnOnce(&mut Trials) -> Vec<Check>) {
    let mut trials = Trials::new(1);
    for check in experiment(&mut trials).into_iter().chain(trials.safety()) {
        assert!(check.passed(), "{check}");
    }
}

#[test]
fn corridor_speeds_match_real_people() {
    assert_passes(|trials| trials.corridor(3));
}

#[test]
fn bottleneck_flows_match_real_people() {
    assert_passes(|trials| trials.bottleneck(4));
}

#[test]
fn rimea_tests_1_and_9_pass() {
    assert_passes(|trials| trials.rimea(1));
}

#[test]
fn two_way_flow_forms_lanes_and_keeps_moving() {
    assert_passes(|trials| trials.two_way(1));
}

#[test]
fn tangles_come_undone() {
    assert_passes(|trials| trials.tangles(1));
}

#[test]
fn the_thread_count_changes_nothing() {
    assert_passes(|trials| vec![trials.threads(20)]);
}

#[test]
fn narrow_doors_pass_a_steady_flow() {
    assert_passes(|trials| trials.narrow_doors(4));
}

#[test]
fn errands_are_run() {
    assert_passes(|trials| trials.errands(1));
}

#[test]
fn every_scenario_holds_its_crowd_at_any_size() {
    for &scenario in Scenario::value_variants() {
        for agents in [0, 1, 2, 100, 101, 777, 20_000] {
            let sim = scenario.plan(agents, 1).populate(agents, 1).unwrap();
            assert_eq!(sim.world.len() as usize, agents, "{scenario:?}");
        }
    }
}

#[test]
fn those_who_arrive_are_replaced_except_in_an_evacuation() {
    for &scenario in Scenario::value_variants() {
        let mut sim = scenario.plan(300, 1).populate(300, 1).unwrap();
        let mut watch = Watch::default();
        (0..1200).for_each(|_| watch.step(&mut sim));
        assert!(
            watch.overlap <= 0.1 && watch.wall_depth <= 0.1,
            "{scenario:?}: {watch:?}"
        );
        assert!(sim.arrivals > 100, "{scenario:?}: {}", sim.arrivals);
        match scenario {
            Scenario::Evacuation => assert!(sim.is_over()),
            _ => assert!((280..=300).contains(&sim.world.len()), "{scenario:?}"),
        }
    }
}

/// The cell at the top right is cut off from the rest.
const MAP: &str = "type octile\nheight 3\nwidth 5\nmap\n..G@.\n.T.S@\n...W@\n";

#[test]
fn a_map_keeps_its_largest_region() {
    let floor = map::parse(MAP).unwrap();
    assert_eq!(floor.bounds().size(), vec2(5.0, 3.0));
    let cells = floor.cells_in(floor.bounds());
    let drawn: String = cells
        .map(|cell| if floor.open[cell] { '.' } else { '@' })
        .collect();
    assert_eq!(drawn, ["...@@", ".@..@", "...@@"].concat());

    let mut from_walls = floor.clone();
    from_walls.set(floor.bounds(), true);
    floor
        .solid_rects()
        .into_iter()
        .for_each(|wall| from_walls.set(wall, false));
    assert_eq!(from_walls, floor);
}

#[test]
fn how_a_map_was_saved_changes_nothing() {
    for text in [
        MAP.replace('\n', "\r\n"),
        MAP.replace('\n', "\r"),
        MAP.replace('\n', " \n"),
        format!("\u{feff}{MAP}"),
        format!("{MAP}\n\r\n\n"),
        MAP.trim_end().into(),
        MAP.to_uppercase(),
    ] {
        assert_eq!(
            map::parse(&text).unwrap(),
            map::parse(MAP).unwrap(),
            "{text:?}"
        );
    }
}

#[test]
fn a_bad_map_is_refused_with_its_cause() {
    for (from, to, cause) in [
        (MAP, "", "ends before the line `map`"),
        ("width 5\n", "", "no width"),
        ("width 5", "width -5", "line 3: the width \"-5\""),
        ("height 3", "height 0", "line 2: the height \"0\""),
        ("height 3", "height 4", "ends after 3 rows"),
        ("height 3", "height 2", "line 7 is a row too many"),
        ("height 3", "height 18446744073709551615", "too large"),
        ("map\n", "", "line 4 should begin with"),
        (".T.S@", ".T.S", "line 6 has 4 cells"),
        ("T", "é", "line 6 has 'é'"),
        ("..G@.\n.T.S@\n...", "@@@@@\n@@@@@\n@@@", "no open ground"),
    ] {
        let error = map::parse(&MAP.replace(from, to)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn more_agents_than_fit_are_refused() {
    let populate = |agents| gates::populate(map::parse(MAP).unwrap(), Some(agents), 1);
    assert_eq!(populate(36).unwrap().world.len(), 36);
    assert!(
        populate(37)
            .err()
            .unwrap()
            .to_string()
            .contains("room for 36")
    );
}

#[test]
fn a_map_with_room_for_nobody_says_so() {
    let floor = map::parse("height 1\nwidth 3\nmap\n..@").unwrap();
    let error = gates::populate(floor, None, 1).err().unwrap().to_string();
    assert!(
        error.contains("room for nobody") && error.contains("2 m²"),
        "{error}"
    );
}

#[test]
fn a_trajectory_belongs_to_one_person() {
    let path = std::env::temp_dir().join(format!("crowd-{}.txt", std::process::id()));
    let mut sim = Scenario::Corridor.plan(50, 1).populate(50, 1).unwrap();
    let mut file = Trajectories::create(&path).unwrap();
    for _ in 0..400 {
        sim.step();
        file.push(&sim).unwrap();
    }
    file.finish().unwrap();
    let text = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();

    assert!(text.starts_with("# framerate: 20\n# id frame x/m y/m z/m\n"));
    let mut last = std::collections::HashMap::new();
    for line in text.lines().skip(2) {
        let row = Vec::from_iter(line.split(' ').map(|field| field.parse::<f32>().unwrap()));
        let (frame, at) = (row[1], vec2(row[2], row[3]));
        if let Some((before, was)) = last.insert(row[0] as u32, (frame, at)) {
            assert!(frame == before + 1.0 && at.distance(was) < 0.2, "{line}");
        }
    }
    assert!(sim.arrivals > 30);
    assert_eq!(last.len(), sim.world.len() as usize + sim.arrivals);
}

#[test]
fn the_arguments_are_consistent() {
    crate::Args::command().debug_assert();
}
