//! Runs the tree's own checker, and checks that it shows the items that it was given.

use hecs_spatial::{Aabb, Cell};
use scenes::{Body, Tree};

use super::oracle::space::{self, Space};

pub fn check(tree: &Tree, bodies: &[Body]) {
    tree.check_invariants();
    assert_eq!(
        (tree.len(), tree.is_empty()),
        (bodies.len(), bodies.is_empty())
    );
    let mut stored: Vec<_> = tree.iter().collect();
    stored.sort_by_key(|hit| hit.id());
    let mut given = Vec::from_iter(bodies.iter().map(|body| Space::of(tree).inside(body)));
    given.sort_by_key(|body| body.id);
    assert_eq!(stored.len(), given.len());
    for (hit, body) in stored.iter().zip(&given) {
        assert_eq!(
            (hit.id(), *hit.data(), hit.layers()),
            (body.id, body.id, body.layers)
        );
        assert_eq!(
            (hit.bounds(), hit.position(), hit.radius()),
            (space::bounds(body), body.bounds.center(), body.radius)
        );
    }

    assert_eq!(tree.bounds(), hull(given.iter().map(space::bounds)));
    if let Some(root) = tree.root() {
        assert!(root.items().eq(tree));
        check_cell(root);
    }
}

fn check_cell(cell: Cell<'_, u32, u32>) {
    assert_eq!(
        Some(cell.bounds()),
        hull(cell.items().map(|hit| hit.bounds()))
    );
    let children: Vec<_> = cell.children().collect();
    assert_eq!(children.is_empty(), cell.is_leaf());
    if cell.is_leaf() {
        assert!((1..=32).contains(&cell.items().len()));
        return;
    }
    assert!(children.len() <= 16);
    assert!(children.iter().flat_map(Cell::items).eq(cell.items()));
    assert_eq!(
        [cell.children().len(), cell.items().len()],
        [children.len(), cell.items().count()]
    );
    children.into_iter().for_each(check_cell);
}

/// After a rebuild of points, a plane lies between any two siblings.
pub fn check_siblings_are_apart(tree: &Tree, bodies: &[Body]) {
    let mut cells = Vec::from_iter(
        tree.root()
            .filter(|_| bodies.iter().all(|body| !body.is_box && body.radius == 0.0)),
    );
    while let Some(cell) = cells.pop() {
        let first = cells.len();
        for child in cell.children() {
            for earlier in &cells[first..] {
                let (a, b) = (earlier.bounds(), child.bounds());
                let pile = (a.min.min(b.min) - a.max.max(b.max)).abs().max_element() < 1e-30;
                assert!(
                    pile || a.max.cmplt(b.min).any(),
                    "{a:?} is not before {b:?}"
                );
            }
            cells.push(child);
        }
    }
}

fn hull(boxes: impl Iterator<Item = Aabb>) -> Option<Aabb> {
    boxes.reduce(|a, b| Aabb::new(a.min.min(b.min), a.max.max(b.max)))
}
