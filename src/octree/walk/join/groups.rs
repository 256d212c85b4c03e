//! Neighbours in the form that a kernel reads: subjects in the lanes, and a mask for each other.
//!
//! A group has as many subjects as one register has lanes. Each subject meets its neighbours in an
//! order that does not depend on its group, so its totals do not depend on the register's width.

use std::ops::Range;

use fearless_simd::prelude::*;
use glam::Vec3;

use crate::memory::{bytes, grow};
use crate::octree::columns::Columns;
use crate::octree::seams::Seams;
use crate::octree::walk::batch::{Batch, Sides, are_adjacent};
use crate::simd::{LANES, load, ones, register_lanes};

/// How many entries ahead a kernel's loop asks for data.
const AHEAD: usize = 64;

/// Where a group's entries are: first its subjects, then the others.
#[derive(Clone, Copy)]
struct Extent {
    start: usize,
    subjects: usize,
    end: usize,
    /// Where its entries start in the columns of centres, if they are there.
    centers: Option<usize>,
    has_masks: bool,
}

/// What the others of a new group are.
#[derive(Clone, Copy)]
pub(super) struct Others<'a> {
    /// Whether they are neighbours, each with its lanes, and not candidates for [`Groups::limit`].
    pub has_masks: bool,
    /// At a seam, they are the images that are nearest to an anchor.
    pub images: Option<(&'a Seams, Vec3)>,
}

/// Groups, one after another. Each of their subjects and others is an *entry*.
#[derive(Default)]
pub(in crate::octree) struct Groups {
    extents: Vec<Extent>,
    /// How many groups have been read.
    read: usize,
    /// For each entry, its slot. These two may be longer than the entries.
    slots: Vec<u32>,
    /// For each entry that is an other, a bit for each subject that it is a neighbour of.
    lanes: Vec<u32>,
    /// The largest squared distance in range, if groups may do without `lanes`. Their others are
    /// then only candidates, and the kernel's loop tests them.
    pub limit: Option<f32>,
    /// The centres of boxes, and of the entries of groups at a seam. Any other is read from the tree.
    centers: [Vec<f32>; 3],
    /// With `centers`, 0, 1, 2 and so on.
    rows: Vec<u32>,
}

/// Some items. The position of `slots[i]` is in `positions`, at `rows[i]`.
#[derive(Clone, Copy)]
pub(in crate::octree) struct Members<'a> {
    pub slots: &'a [u32],
    pub rows: &'a [u32],
    pub positions: [&'a [f32]; 3],
}

/// One group.
#[derive(Clone, Copy)]
pub(in crate::octree) struct Group<'a> {
    pub subjects: Members<'a>,
    pub others: Members<'a>,
    /// For each other, the lanes that it is a neighbour of, unless there is a limit.
    pub lanes: &'a [u32],
    /// For each other, a slot that will be read soon after it, or else any number.
    pub upcoming: &'a [u32],
    pub limit: Option<f32>,
    /// Whether positions are read from the tree, so that rows are slots.
    pub is_stored: bool,
}

impl Groups {
    pub fn heap_size(&self) -> usize {
        let centers = self.centers.iter().map(bytes).sum::<usize>();
        bytes(&self.extents) + bytes(&self.slots) + bytes(&self.lanes) + centers + bytes(&self.rows)
    }

    #[inline]
    pub fn bytes_in_use(&self) -> usize {
        self.extents.len() * size_of::<Extent>() + self.entries() * 8 + self.centers[0].len() * 16
    }

    #[inline]
    pub fn clear(&mut self) {
        self.extents.clear();
        self.centers.iter_mut().for_each(Vec::clear);
        self.read = 0;
    }

    /// The number of groups.
    #[inline]
    pub fn len(&self) -> usize {
        self.extents.len()
    }

    #[inline]
    pub fn mark_read(&mut self) {
        self.read = self.len();
    }

    #[inline]
    pub fn mark_unread(&mut self) {
        self.read = 0;
    }

    #[inline]
    pub fn unread_entries(&self) -> usize {
        let first = self.extents.get(self.read);
        first.map_or(0, |first| self.entries() - first.start)
    }

    #[inline]
    fn entries(&self) -> usize {
        self.extents.last().map_or(0, |last| last.end)
    }

    /// The unread groups.
    #[inline(always)]
    pub fn iter<'a>(&'a self, sides: Sides<'a>) -> impl Iterator<Item = Group<'a>> {
        self.extents[self.read..].iter().map(
            #[inline(always)]
            move |extent| {
                let others = extent.start + extent.subjects..extent.end;
                let centers = extent.centers;
                Group {
                    subjects: self.members(
                        &sides.subjects.columns,
                        extent.start..others.start,
                        centers,
                    ),
                    others: self.members(
                        &sides.others.layout.columns,
                        others.clone(),
                        centers.map(|first| first + extent.subjects),
                    ),
                    upcoming: &self.slots[others.start + AHEAD..others.end + AHEAD],
                    lanes: &self.lanes[others],
                    limit: self.limit.filter(|_| !extent.has_masks),
                    is_stored: centers.is_none(),
                }
            },
        )
    }

    #[inline(always)]
    fn members<'a>(
        &'a self,
        columns: &'a Columns,
        entries: Range<usize>,
        centers: Option<usize>,
    ) -> Members<'a> {
        let slots = &self.slots[entries];
        let (rows, [x, y, z]) = match centers {
            Some(first) => (&self.rows[first..first + slots.len()], &self.centers),
            None => (slots, &columns.lower),
        };
        Members {
            slots,
            rows,
            positions: [x, y, z],
        }
    }

    /// Adds a group. `fill` is given room for `most` others' slots and lanes, and returns how many
    /// it wrote.
    #[inline(always)]
    pub(super) fn push(
        &mut self,
        sides: Sides<'_>,
        (subjects, others): (&[u32], Others<'_>),
        most: usize,
        fill: impl FnOnce(&mut [u32], &mut [u32]) -> usize,
    ) {
        let start = self.entries();
        let first = start + subjects.len();
        grow(&mut self.slots, first + most + LANES + AHEAD);
        grow(&mut self.lanes, first + most);
        self.slots[start..start + LANES].copy_from_slice(&in_array(subjects));
        let end = first
            + fill(
                &mut self.slots[first..][..most],
                &mut self.lanes[first..][..most],
            );
        let has_centers = sides.have_boxes() || others.images.is_some();
        self.extents.push(Extent {
            start,
            subjects: subjects.len(),
            end,
            centers: has_centers.then_some(self.centers[0].len()),
            has_masks: others.has_masks,
        });
        if has_centers {
            self.add_centers(&sides.subjects.columns, start..first);
            self.add_centers(&sides.others.layout.columns, first..end);
        }
        if let Some((seams, anchor)) = others.images {
            let len = self.centers[0].len();
            self.move_centers(len - (end - first)..len, seams, anchor);
        }
    }

    #[inline(always)]
    fn move_centers(&mut self, rows: Range<usize>, seams: &Seams, anchor: Vec3) {
        let columns = self
            .centers
            .each_mut()
            .map(|column| &mut column[rows.clone()]);
        seams.move_points(columns, anchor);
    }

    #[inline(never)]
    fn add_centers(&mut self, columns: &Columns, entries: Range<usize>) {
        let len = self.centers[0].len() + entries.len();
        self.rows.extend(self.rows.len() as u32..len as u32);
        let slots = &self.slots[entries];
        for (axis, centers) in self.centers.iter_mut().enumerate() {
            let (lower, upper) = (&columns.lower[axis][..], &columns.upper[axis][..]);
            let slots = slots.iter().map(|&slot| slot as usize);
            if columns.has_boxes() {
                centers.extend(slots.map(|slot| (lower[slot] + upper[slot]) * 0.5));
            } else {
                centers.extend(slots.map(|slot| lower[slot]));
            }
        }
    }

    /// Adds the subjects that have lists in a batch. Each neighbour is then an entry for one lane.
    pub fn add_lists(&mut self, batch: &Batch, sides: Sides<'_>) {
        let (width, mut done) = (register_lanes(sides.others.layout.level), 0);
        for first in batch.filled.clone().step_by(width) {
            let group = first..batch.filled.end.min(first + width);
            let (subjects, ends) = (&batch.subjects.slots[group.clone()], &batch.ends[group]);
            let others = &batch.others[done..ends[ends.len() - 1]];
            // Each list has an anchor of its own. With no seams, `push` moves nothing.
            let wrap = (sides.others.layout.wrap.as_ref()).filter(|_| batch.crossed.any());
            let kind = Others {
                has_masks: true,
                images: wrap.map(|_| (&Seams::NONE, Vec3::ZERO)),
            };
            self.push(sides, (subjects, kind), others.len(), |slots, lanes| {
                slots.copy_from_slice(others);
                let mut start = 0;
                for (lane, end) in ends.iter().map(|end| end - done).enumerate() {
                    lanes[std::mem::replace(&mut start, end)..end].fill(1 << lane);
                }
                others.len()
            });
            if let Some(wrap) = wrap {
                let first = self.centers[0].len() - others.len();
                let mut start = first;
                for (&slot, end) in subjects
                    .iter()
                    .zip(ends.iter().map(|end| first + end - done))
                {
                    let rows = std::mem::replace(&mut start, end)..end;
                    self.move_centers(rows, &wrap.seams, sides.subjects.columns.center(slot));
                }
            }
            done += others.len();
        }
    }

    /// In the groups from `first` on, drops the neighbours that fail `accept(other)` or
    /// `accept_pair(subject, other)`.
    #[inline]
    pub fn retain(
        &mut self,
        first: usize,
        accept: impl Fn(u32) -> bool,
        accept_pair: Option<impl Fn(u32, u32) -> bool>,
    ) {
        for extent in &mut self.extents[first..] {
            let others = extent.start + extent.subjects..extent.end;
            let mut len = others.start;
            for entry in others {
                let (other, mut lanes) = (self.slots[entry], self.lanes[entry]);
                if !accept(other) {
                    continue;
                }
                if let Some(accept_pair) = &accept_pair {
                    for lane in ones(lanes) {
                        lanes ^=
                            u32::from(!accept_pair(self.slots[extent.start + lane], other)) << lane;
                    }
                }
                (self.slots[len], self.lanes[len]) = (other, lanes);
                if let Some(first) = extent.centers {
                    for centers in &mut self.centers {
                        centers[first + len - extent.start] = centers[first + entry - extent.start];
                    }
                }
                len += usize::from(lanes != 0);
            }
            extent.end = len;
        }
    }
}

impl Members<'_> {
    /// The subjects' positions, an axis at a time. Spare lanes hold anything.
    #[inline(always)]
    pub fn positions<S: Simd>(&self, simd: S) -> [[f32; LANES]; 3] {
        let mut lanes = [[0.0; LANES]; 3];
        for (lanes, column) in lanes.iter_mut().zip(self.positions) {
            let values: S::f32s = in_lanes(simd, column, self.rows);
            values.store_slice(&mut lanes[..S::f32s::LEN]);
        }
        lanes
    }

    /// The subjects' slots. Spare lanes hold anything.
    #[inline(always)]
    pub fn slots<S: Simd>(&self, simd: S) -> S::u32s {
        load(simd, &in_array(self.slots), 0)
    }

    /// The subjects' data. Spare lanes repeat the last.
    #[inline(always)]
    pub fn data<'d, S: Simd, T>(&self, data: &'d [T]) -> [&'d T; LANES] {
        let last = self.slots.len() - 1;
        let mut lanes = [&data[self.slots[0] as usize]; LANES];
        for (lane, mine) in lanes.iter_mut().enumerate().take(S::f32s::LEN) {
            *mine = &data[(data.len() - 1).min(self.slots[lane.min(last)] as usize)];
        }
        lanes
    }
}

/// Up to 16 ascending slots, and then anything. It spares the usual case a call to `memcpy`.
#[inline(always)]
fn in_array(slots: &[u32]) -> [u32; LANES] {
    if are_adjacent(slots) {
        return std::array::from_fn(|lane| slots[0].wrapping_add(lane as u32));
    }
    let mut lanes = [0; LANES];
    lanes[..slots.len()].copy_from_slice(slots);
    lanes
}

/// A column's values at some ascending `rows`, one in each lane. Spare lanes hold anything.
#[inline(always)]
fn in_lanes<S: Simd>(simd: S, column: &[f32], rows: &[u32]) -> S::f32s {
    let first = rows[0] as usize;
    if are_adjacent(rows) && first + S::f32s::LEN <= column.len() {
        load(simd, column, first)
    } else {
        let mut values = [0.0; LANES];
        pick(column, rows, &mut values);
        load(simd, &values, 0)
    }
}

#[inline(never)]
pub(super) fn pick(column: &[f32], rows: &[u32], values: &mut [f32]) {
    for (value, &row) in values.iter_mut().zip(rows) {
        *value = column[row as usize];
    }
}
