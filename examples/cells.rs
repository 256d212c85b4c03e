//! Draws the octree's cells over a 2D and a 3D scene, and walks them for a level of detail.

use std::f32::consts::TAU;

use clap::Parser;
use fastrand::Rng;
use hecs_spatial::glam::{BVec3, Quat, Vec2, Vec3, vec2, vec3};
use hecs_spatial::{Aabb, Cell, Item, Octree};
use viewer::{Canvas, Color};

/// The side of each of the three square panels, in pixels.
const PANEL: f32 = 400.0;
/// A cell whose diagonal is less than this share of its distance is drawn as one thing.
const DETAIL: f32 = 0.4;
const ITEM: Color = [225, 230, 240];
const Z_ORDER: [Color; 4] = [
    [70, 130, 240],
    [60, 200, 170],
    [240, 200, 70],
    [240, 90, 110],
];

/// Draws the octree's cells. Drag to turn the 3D scene; click in the last panel to move the eye.
#[derive(Parser)]
struct Args {
    #[command(flatten)]
    output: viewer::Output,
}

/// Where a scene, which spans -1 to 1, goes on the canvas.
struct Panel {
    column: f32,
    turn: Quat,
}

impl Panel {
    fn project(&self, at: Vec3) -> Vec2 {
        (vec2(self.column + 0.5, 0.56) + (self.turn * at).truncate() * vec2(0.46, -0.46)) * PANEL
    }

    fn draw_box(&self, canvas: &mut Canvas, Aabb { min, max }: Aabb, color: Color) {
        let corner = |bits: u8| {
            let high = BVec3::from([1, 2, 4].map(|axis| bits & axis != 0));
            self.project(Vec3::select(high, max, min))
        };
        for bits in 0..8 {
            for axis in [1, 2, 4].into_iter().filter(|axis| bits & axis == 0) {
                canvas.line(corner(bits), corner(bits | axis), color);
            }
        }
    }

    fn draw_items(&self, canvas: &mut Canvas, cell: Cell<usize>) {
        for hit in cell.items() {
            canvas.pixel(self.project(hit.position()), ITEM);
        }
    }

    /// Draws every leaf, coloured by its place in Z order.
    fn draw_leaves(&self, canvas: &mut Canvas, tree: &Octree<usize>) {
        let leaves = cut(tree, |_| false);
        for (place, leaf) in leaves.iter().enumerate() {
            let color = viewer::gradient(&Z_ORDER, place as f32 / leaves.len() as f32);
            self.draw_box(canvas, leaf.bounds(), viewer::mix([0; 3], color, 0.8));
            self.draw_items(canvas, *leaf);
        }
    }

    /// Draws items near the eye one by one, and a single stand-in for each cell that looks small.
    fn draw_detail(&self, canvas: &mut Canvas, tree: &Octree<usize>, eye: Vec3) -> usize {
        let looks_small = |cell: Cell<usize>| {
            let bounds = cell.bounds();
            bounds.min.distance(bounds.max) < DETAIL * bounds.distance(Aabb::new(eye, eye))
        };
        let mut drawn = 0;
        for cell in cut(tree, looks_small) {
            if looks_small(cell) {
                let radius = (cell.items().len() as f32).sqrt() * 0.5;
                self.draw_box(canvas, cell.bounds(), [50, 58, 78]);
                canvas.disc(self.project(cell.bounds().center()), radius, Z_ORDER[0]);
                drawn += 1;
            } else {
                self.draw_items(canvas, cell);
                drawn += cell.items().len();
            }
        }
        canvas.disc(self.project(eye), 5.0, Z_ORDER[3]);
        drawn
    }
}

/// Shares the items out among cells, in Z order, going down only until one is `enough` or a leaf.
fn cut(tree: &Octree<usize>, enough: impl Fn(Cell<usize>) -> bool) -> Vec<Cell<'_, usize>> {
    let (mut cells, mut unvisited) = (Vec::new(), Vec::from_iter(tree.root()));
    while let Some(cell) = unvisited.pop() {
        if cell.is_leaf() || enough(cell) {
            cells.push(cell);
        } else {
            unvisited.extend(cell.children());
        }
    }
    cells.reverse();
    cells
}

/// A point of a flat galaxy with two arms.
fn galaxy(rng: &mut Rng) -> Item {
    let (along, arm) = (rng.f32(), f32::from(rng.bool()) / 2.0);
    let scatter = Vec2::from_angle(rng.f32() * TAU) * rng.f32().powi(2) * 0.25;
    Item::point(Vec2::from_angle((along * 0.9 + arm) * TAU) * along * 0.8 + scatter)
}

/// A point on a ring doughnut.
fn torus(rng: &mut Rng) -> Item {
    let tube = Vec2::from_angle(rng.f32() * TAU) * 0.2;
    Item::point(Quat::from_rotation_y(rng.f32() * TAU) * vec3(0.72 + tube.x, tube.y, 0.0))
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let mut rng = Rng::with_seed(1);
    let flat: Octree<usize> = (0..6000).map(|id| (id, galaxy(&mut rng))).collect();
    let solid: Octree<usize> = (0..1200).map(|id| (id, torus(&mut rng))).collect();
    let (mut angles, mut eye) = (vec2(0.4, 0.75), vec3(-0.45, -0.35, 0.0));

    let mut canvas = Canvas::new(3 * PANEL as usize, (1.06 * PANEL) as usize);
    args.output.show("cells", &mut canvas, |canvas, input| {
        angles += input.drag * 0.008;
        let turn = Quat::from_rotation_x(angles.y) * Quat::from_rotation_y(angles.x);
        let [left, middle, right] = [(0.0, Quat::IDENTITY), (1.0, turn), (2.0, Quat::IDENTITY)]
            .map(|(column, turn)| Panel { column, turn });
        if input.clicked {
            let origin = right.project(Vec3::ZERO);
            eye = ((input.mouse - origin) / (right.project(Vec3::ONE) - origin)).extend(0.0);
        }

        canvas.clear([16, 18, 24]);
        left.draw_leaves(canvas, &flat);
        middle.draw_leaves(canvas, &solid);
        let drawn = right.draw_detail(canvas, &flat, eye);
        canvas.label(vec2(8.0, 8.0), "2D: leaves, coloured in Z order");
        canvas.label(vec2(PANEL + 8.0, 8.0), "3D: the same");
        let summary = format!("Detail by distance: {} as {drawn}", flat.len());
        canvas.label(vec2(2.0 * PANEL + 8.0, 8.0), &summary);
    })
}
