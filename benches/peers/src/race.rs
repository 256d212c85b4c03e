//! Times contestants side by side: interleaved, by medians, and with their answers compared.

use std::cell::RefCell;
use std::fmt::Debug;
use std::fs::File;
use std::hint::black_box;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use hecs_spatial::SimdLevel;

const MIN_ROUNDS: usize = 5;
const MAX_ROUNDS: usize = 201;
/// Rounds go on until a race has taken this long.
const BUDGET: Duration = Duration::from_millis(400);

const SHORT: Duration = Duration::from_millis(100);

/// Rows of scene, entities, work, contestant and seconds, which `cargo charts` reads.
const RECORD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/races.csv");

static SCENE: Mutex<Option<(String, usize)>> = Mutex::new(None);

static CHOSEN: OnceLock<Vec<String>> = OnceLock::new();

// Which races to run. (A doc comment would replace the program's own in `--help`.)
#[derive(clap::Args)]
pub struct Rows {
    /// Run only the rows whose names contain one of these words
    #[arg(long, value_delimiter = ',', value_name = "WORDS")]
    rows: Vec<String>,
}

impl Rows {
    /// Makes later races skip the other rows, and prints what they run on.
    pub fn start(self) {
        CHOSEN.set(self.rows).expect("a program starts once");
        let threads = rayon::current_num_threads();
        println!("{}, {threads} threads", SimdLevel::detect());
    }
}

/// Whether the row named `work` will run, and so is worth preparing for.
pub fn is_chosen(work: &str) -> bool {
    let words = CHOSEN.get().filter(|words| !words.is_empty());
    words.is_none_or(|words| words.iter().any(|word| work.contains(word)))
}

/// Names the scene of the races that follow, which are then appended to `target/races.csv`.
pub fn record_as(scene: &str, entities: usize) {
    *SCENE.lock().expect("nothing panics with the lock") = Some((scene.into(), entities));
}

fn record(work: &str, medians: &[(&str, f64)]) -> std::io::Result<()> {
    let Some((scene, entities)) = &*SCENE.lock().expect("nothing panics with the lock") else {
        return Ok(());
    };
    std::fs::create_dir_all(concat!(env!("CARGO_MANIFEST_DIR"), "/target"))?;
    let mut file =
        csv::Writer::from_writer(File::options().append(true).create(true).open(RECORD)?);
    for (name, seconds) in medians {
        file.serialize((scene, entities, work, name, seconds))?;
    }
    file.flush()
}

/// A named contestant that takes part in several races.
pub type Entry<C> = (&'static str, RefCell<Box<C>>);

type Entrant<'a, A> = (&'a str, Box<dyn FnMut() -> A + 'a>);

/// One piece of work, done by each contestant in turn. The first to enter is the reference.
pub struct Race<'a, A> {
    work: String,
    operations: usize,
    entrants: Vec<Entrant<'a, A>>,
    before_run: Box<dyn Fn(u64) + 'a>,
    before_turn: Box<dyn Fn(usize) + 'a>,
    answer_after: Option<Box<dyn Fn(usize) -> A + 'a>>,
    agree: fn(&A, &A) -> bool,
}

impl<'a, A: PartialEq + Debug> Race<'a, A> {
    /// A race whose contestants must all return the same `A`.
    pub fn new(work: impl Into<String>) -> Self {
        Self {
            work: work.into(),
            operations: 1,
            entrants: Vec::new(),
            before_run: Box::new(|_| ()),
            before_turn: Box::new(|_| ()),
            answer_after: None,
            agree: A::eq,
        }
    }

    /// Reports the time for one of the `operations` that each run does.
    pub fn per(mut self, operations: usize) -> Self {
        self.operations = operations;
        self
    }

    /// Untimed work before each run, such as moving every entity to where it is in a given frame.
    pub fn before_run(mut self, prepare: impl Fn(u64) + 'a) -> Self {
        self.before_run = Box::new(prepare);
        self
    }

    /// Untimed work that follows that, given the contestant's number, such as a rebuild.
    pub fn before_turn(mut self, prepare: impl Fn(usize) + 'a) -> Self {
        self.before_turn = Box::new(prepare);
        self
    }

    /// Takes each answer from an untimed `read(contestant's number)`, straight after its run.
    pub fn answer_after(mut self, read: impl Fn(usize) -> A + 'a) -> Self {
        self.answer_after = Some(Box::new(read));
        self
    }

    /// Compares answers with `agree`, for peers that round differently.
    pub fn agreeing(mut self, agree: fn(&A, &A) -> bool) -> Self {
        self.agree = agree;
        self
    }

    /// Adds a contestant.
    pub fn enter(mut self, name: &'a str, run: impl FnMut() -> A + 'a) -> Self {
        self.entrants.push((name, Box::new(run)));
        self
    }

    /// Adds each of `field`, to do the same `work`.
    pub fn enter_all<C: ?Sized + 'a>(
        self,
        field: impl IntoIterator<Item = &'a Entry<C>>,
        work: impl Fn(&mut C) -> A + Copy + 'a,
    ) -> Self {
        field.into_iter().fold(self, |race, (name, one)| {
            race.enter(name, move || work(&mut one.borrow_mut()))
        })
    }

    /// Prints one row, and returns each contestant's median in seconds, if the row is chosen.
    ///
    /// # Panics
    /// If two contestants disagree.
    pub fn run(mut self) -> Vec<(&'a str, f64)> {
        if !is_chosen(&self.work) {
            return Vec::new();
        }
        // The first round only warms buffers and caches.
        let first = self.round(0, &[]);
        let start = Instant::now();
        let mut rounds = Vec::new();
        while rounds.len() < MIN_ROUNDS || (rounds.len() < MAX_ROUNDS && start.elapsed() < BUDGET) {
            rounds.push(self.round(rounds.len() + 1, &first));
        }
        let medians: Vec<_> = (self.entrants.iter().enumerate())
            .map(|(entrant, (name, _))| {
                let mut times: Vec<f64> = rounds.iter().map(|round| round[entrant]).collect();
                times.sort_by(f64::total_cmp);
                (*name, times[times.len() / 2] / self.operations as f64)
            })
            .collect();
        report(&self.work, &medians);
        medians
    }

    /// The starting contestant rotates, so that none always finds the freshest cache.
    fn round(&mut self, number: usize, first: &[f64]) -> Vec<f64> {
        let count = self.entrants.len();
        let mut results: Vec<_> = (0..count)
            .map(|turn| {
                let entrant = (turn + number) % count;
                let mut run = |frame| {
                    (self.before_run)(frame as u64);
                    (self.before_turn)(entrant);
                    let start = Instant::now();
                    let answer = black_box(self.entrants[entrant].1());
                    (start.elapsed().as_secs_f64(), answer)
                };
                // A game has one index, so a short run is timed straight after one of its own, and
                // not on the caches and sleeping threads that a rival left.
                if first
                    .get(entrant)
                    .is_some_and(|&time| time < SHORT.as_secs_f64())
                {
                    run(2 * number);
                }
                let (time, answer) = run(2 * number + 1);
                (
                    time,
                    self.answer_after
                        .as_ref()
                        .map_or(answer, |read| read(entrant)),
                )
            })
            .collect();
        results.rotate_right(number % count);
        let (reference, expected) = (self.entrants[0].0, &results[0].1);
        for ((name, _), (_, answer)) in self.entrants.iter().zip(&results) {
            assert!(
                (self.agree)(expected, answer),
                "{}: {name} answered {answer:?}, but {reference} answered {expected:?}",
                self.work
            );
        }
        results.into_iter().map(|(time, _)| time).collect()
    }
}

/// Prints and records one row of times, in seconds. The first is the reference.
pub fn report(work: &str, times: &[(&str, f64)]) {
    print_row(work, times);
    if let Err(error) = record(work, times) {
        eprintln!("{RECORD}: {error}");
    }
}

/// Each peer's time is followed by how many times as long as the reference it took.
fn print_row(work: &str, medians: &[(&str, f64)]) {
    let (name, reference) = medians[0];
    print!("{work:<22} {name} {:>9}", duration(reference));
    for (name, time) in &medians[1..] {
        print!(
            " | {name} {:>9} {:>6.2}x",
            duration(*time),
            time / reference
        );
    }
    println!();
}

fn duration(seconds: f64) -> String {
    match seconds {
        ..1e-6 => format!("{:.1} ns", seconds * 1e9),
        ..1e-3 => format!("{:.2} µs", seconds * 1e6),
        _ => format!("{:.2} ms", seconds * 1e3),
    }
}
