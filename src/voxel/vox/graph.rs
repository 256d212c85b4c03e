//! The scene graph: which models are shown, and where.

use std::collections::{HashMap, HashSet};

use dot_vox::{Dict, Frame, Model, SceneNode};
use glam::{I64Vec3, UVec3};

use super::file::File;
use super::{VoxError, VoxScene, malformed};

/// A quarter-turn rotation or a reflection, then a translation.
///
/// The limit on nodes keeps any sum of 32-bit translations within 64 bits.
#[derive(Clone, Copy)]
pub(super) struct Placement {
    columns: [I64Vec3; 3],
    translation: I64Vec3,
}

impl Placement {
    const IDENTITY: Self = Self {
        columns: I64Vec3::AXES,
        translation: I64Vec3::ZERO,
    };

    /// dot_vox's own readers panic on a bad rotation, and ignore a bad translation.
    fn parse(frame: &Frame) -> Result<Self, VoxError> {
        let mut placement = Self::IDENTITY;
        if let Some(text) = frame.attributes.get("_r") {
            let columns = text.trim().parse().ok().and_then(rotation);
            placement.columns =
                columns.ok_or_else(|| malformed(format!("{text:?} is not a rotation")))?;
        }
        if let Some(text) = frame.attributes.get("_t") {
            let parts: Vec<_> = text.split_whitespace().map(str::parse::<i32>).collect();
            let [Ok(x), Ok(y), Ok(z)] = parts[..] else {
                return Err(malformed(format!("{text:?} is not a translation")));
            };
            placement.translation = I64Vec3::new(x.into(), y.into(), z.into());
        }
        Ok(placement)
    }

    fn rotate(&self, v: I64Vec3) -> I64Vec3 {
        self.columns[0] * v.x + self.columns[1] * v.y + self.columns[2] * v.z
    }

    fn of_child(&self, child: &Self) -> Self {
        Self {
            columns: child.columns.map(|column| self.rotate(column)),
            translation: self.rotate(child.translation) + self.translation,
        }
    }

    /// The model's voxels in the world, with the file's colour indices.
    pub fn voxels(self, model: &Model) -> impl Iterator<Item = ([i32; 3], u8)> {
        // A model turns about the grid point at half its size, rounded down. Along an axis that
        // is reversed, a voxel's lowest corner becomes its highest.
        let pivot = (UVec3::new(model.size.x, model.size.y, model.size.z) / 2).as_i64vec3();
        let reversed = self.rotate(I64Vec3::ONE).min(I64Vec3::ZERO);
        let origin = self.translation + reversed - self.rotate(pivot);
        model.voxels.iter().map(move |voxel| {
            let at =
                origin + self.rotate(I64Vec3::new(voxel.x.into(), voxel.y.into(), voxel.z.into()));
            let at = at.clamp(
                I64Vec3::splat(i32::MIN.into()),
                I64Vec3::splat(i32::MAX.into()),
            );
            // dot_vox counts colours from 0, and the file from 1.
            (at.as_ivec3().to_array(), voxel.i + 1)
        })
    }
}

/// Two bits each give the column of the first two rows' entries, and three more give their signs.
fn rotation(code: u8) -> Option<[I64Vec3; 3]> {
    let (first, second) = (usize::from(code & 3), usize::from(code >> 2 & 3));
    if first == second || first.max(second) == 3 {
        return None;
    }
    let mut columns = [I64Vec3::ZERO; 3];
    for (row, column) in [first, second, 3 - first - second].into_iter().enumerate() {
        columns[column][row] = if code >> (4 + row) & 1 == 0 { 1 } else { -1 };
    }
    Some(columns)
}

/// Any kind of node. A hidden one has no model and no children.
struct Node<'a> {
    id: u32,
    placement: Placement,
    model: Option<&'a Model>,
    children: Vec<usize>,
}

impl Node<'_> {
    fn bare(id: u32) -> Self {
        Self {
            id,
            placement: Placement::IDENTITY,
            model: None,
            children: Vec::new(),
        }
    }
}

pub(super) struct Graph<'a> {
    nodes: Vec<Node<'a>>,
    roots: Vec<usize>,
}

impl<'a> Graph<'a> {
    pub fn new(file: &'a File) -> Result<Self, VoxError> {
        if file.node_ids.is_empty() {
            return Ok(Self::of_models(file));
        }
        let positions: HashMap<u32, usize> = file.node_ids.iter().copied().zip(0..).collect();
        if positions.len() != file.node_ids.len() {
            return Err(malformed("two scene nodes have the same id"));
        }
        let position = |id: &u32| {
            let position = positions.get(id).copied();
            position.ok_or_else(|| malformed(format!("scene node {id} is missing")))
        };
        let layers = file.layer_ids.iter().zip(&file.data.layers);
        let hidden_layers: HashSet<_> =
            (layers.filter_map(|(id, layer)| layer.hidden().then_some(id))).collect();

        let mut nodes = Vec::new();
        for (&id, source) in file.node_ids.iter().zip(&file.data.scenes) {
            let mut node = Node::bare(id);
            match source {
                SceneNode::Transform { layer_id, .. } if hidden_layers.contains(layer_id) => {}
                SceneNode::Transform { attributes, .. }
                | SceneNode::Group { attributes, .. }
                | SceneNode::Shape { attributes, .. }
                    if is_hidden(attributes) => {}
                SceneNode::Transform { frames, child, .. } => {
                    if let Some(first) = frames.iter().min_by_key(|frame| frame.frame_index()) {
                        node.placement = Placement::parse(first)?;
                    }
                    node.children.push(position(child)?);
                }
                SceneNode::Group { children, .. } => {
                    node.children = children.iter().map(position).collect::<Result<_, _>>()?;
                }
                SceneNode::Shape { models, .. } => {
                    if let Some(first) = models.iter().min_by_key(|model| model.frame_index()) {
                        let missing = || malformed(format!("model {} is missing", first.model_id));
                        let model = file.data.models.get(first.model_id as usize);
                        node.model = Some(model.ok_or_else(missing)?);
                    }
                }
            }
            nodes.push(node);
        }
        let roots = vec![position(&0)?];
        Ok(Self { nodes, roots })
    }

    /// A file with no scene graph shows its models at the origin.
    fn of_models(file: &'a File) -> Self {
        let models = &file.data.models;
        let shown = if file.is_animation { 1 } else { models.len() };
        let node = |model| Node {
            model: Some(model),
            ..Node::bare(0)
        };
        Self {
            nodes: models.iter().map(node).collect(),
            roots: (0..shown).collect(),
        }
    }

    /// Visits the models that are shown, in the file's order, without recursion.
    pub fn for_each_instance(
        &self,
        mut visit: impl FnMut(&'a Model, Placement),
    ) -> Result<(), VoxError> {
        let mut is_open = vec![false; self.nodes.len()];
        let mut path = vec![(None::<usize>, Placement::IDENTITY, self.roots.iter())];
        let mut visits = 0;
        while let Some((parent, placement, children)) = path.last_mut() {
            let Some(&position) = children.next() else {
                if let Some(parent) = *parent {
                    is_open[parent] = false;
                }
                path.pop();
                continue;
            };
            let node: &Node = &self.nodes[position];
            if std::mem::replace(&mut is_open[position], true) {
                return Err(VoxError::Cycle(node.id));
            }
            visits += 1;
            if visits > VoxScene::MAX_NODES {
                return Err(VoxError::TooManyNodes);
            }
            let placement = placement.of_child(&node.placement);
            if let Some(model) = node.model {
                visit(model, placement);
            }
            path.push((Some(position), placement, node.children.iter()));
        }
        Ok(())
    }
}

fn is_hidden(attributes: &Dict) -> bool {
    attributes.get("_hidden").is_some_and(|flag| flag == "1")
}
