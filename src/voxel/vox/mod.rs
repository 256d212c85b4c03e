//! MagicaVoxel `.vox` scenes.

mod file;
mod graph;

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use super::{VoxelError, VoxelOctree};
use file::File;
use graph::Graph;

/// A MagicaVoxel scene as the editor shows it, with z up.
///
/// ```no_run
/// use hecs_spatial::voxel::{VoxScene, VoxelOctree};
///
/// let scene = VoxScene::load("castle.vox")?;
/// for (voxel, index) in &scene.voxels {
///     println!("{voxel}: {:?}", scene.color(index));
/// }
///
/// // For a game with y up.
/// let turned = scene.voxels.iter().map(|(v, index)| ([v.x, v.z, -1 - v.y], index));
/// let level = VoxelOctree::from_voxels(turned)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct VoxScene {
    /// The visible voxels, each with the editor's colour index, from 1 to 255.
    pub voxels: VoxelOctree<u8>,
    /// The red, green, blue and alpha of each colour index. Entry 0 is unused.
    pub palette: [[u8; 4]; 256],
}

impl VoxScene {
    /// The most voxels that a scene may show, counting every instance.
    pub const MAX_VOXELS: u64 = 1 << 27;
    /// The most scene-graph nodes that a scene may expand to, counting every instance.
    pub const MAX_NODES: u64 = 1 << 20;

    /// Reads a `.vox` file.
    ///
    /// # Errors
    /// If the file cannot be read, and as for [`from_bytes`](Self::from_bytes).
    pub fn load(path: impl AsRef<Path>) -> Result<Self, VoxError> {
        let path = path.as_ref();
        Self::from_bytes(&fs::read(path).map_err(|error| VoxError::Read(path.into(), error))?)
    }

    /// Reads the contents of a `.vox` file.
    ///
    /// # Errors
    /// If they are damaged or of another type, or the scene is past a limit.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, VoxError> {
        let file = File::parse(bytes)?;
        let graph = Graph::new(&file)?;

        // A small file can describe a vast scene, so it is measured before it is expanded.
        let mut count = 0;
        graph.for_each_instance(|model, _| count += model.voxels.len() as u64)?;
        if count > Self::MAX_VOXELS {
            return Err(VoxError::TooManyVoxels(count));
        }
        let mut instances = Vec::new();
        graph.for_each_instance(|model, placement| instances.push((model, placement)))?;
        let voxels = (instances.into_iter()).flat_map(|(model, placement)| placement.voxels(model));
        let shown = |index: u8| file.shown_indices[usize::from(index)];
        let voxels = voxels.map(|(voxel, index)| (voxel, shown(index)));

        let mut palette = [[0; 4]; 256];
        for (index, color) in (1..=255).zip(&file.data.palette) {
            palette[usize::from(shown(index))] = color.into();
        }
        Ok(Self {
            voxels: VoxelOctree::from_voxels(voxels).map_err(VoxError::Voxel)?,
            palette,
        })
    }

    /// The red, green, blue and alpha of a voxel's value.
    #[inline]
    pub fn color(&self, index: u8) -> [u8; 4] {
        self.palette[usize::from(index)]
    }
}

/// Why a `.vox` file did not load.
#[derive(Debug)]
#[non_exhaustive]
pub enum VoxError {
    /// The file at this path could not be read.
    Read(PathBuf, io::Error),
    /// The file is of another type.
    NotVox,
    /// The file ends in the middle of a chunk.
    Truncated,
    /// The file is damaged in the way described.
    Malformed(String),
    /// The scene-graph node with this id contains itself.
    Cycle(u32),
    /// The scene expands to this many voxels, which is more than [`VoxScene::MAX_VOXELS`].
    TooManyVoxels(u64),
    /// The scene expands to more than [`VoxScene::MAX_NODES`].
    TooManyNodes,
    /// The scene does not fit in a [`VoxelOctree`].
    Voxel(VoxelError),
}

impl fmt::Display for VoxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Read(path, error) => write!(f, "cannot read {}: {error}", path.display()),
            Self::NotVox => write!(f, "not a MagicaVoxel file: it does not begin with \"VOX \""),
            Self::Truncated => write!(f, "the .vox file is truncated: it ends inside a chunk"),
            Self::Malformed(cause) => write!(f, "the .vox file is malformed: {cause}"),
            Self::Cycle(id) => write!(f, "the .vox scene graph has a cycle through node {id}"),
            Self::TooManyVoxels(count) => write!(
                f,
                "the .vox scene expands to {count} voxels, and the limit is {}",
                VoxScene::MAX_VOXELS
            ),
            Self::TooManyNodes => write!(
                f,
                "the .vox scene graph expands past the limit of {} nodes",
                VoxScene::MAX_NODES
            ),
            Self::Voxel(error) => write!(f, "the .vox scene does not fit: {error}"),
        }
    }
}

impl std::error::Error for VoxError {}

fn malformed(cause: impl Into<String>) -> VoxError {
    VoxError::Malformed(cause.into())
}
