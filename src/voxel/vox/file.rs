//! Parses a file with dot_vox, and checks what it does not.
//!
//! dot_vox silently drops a chunk that is damaged or cut short, which renumbers those after it.
//! It also discards the ids of nodes and layers, and recurses on nested chunks without limit. So it
//! is given a flat copy of the chunks that matter, and what it returns is counted.

use dot_vox::DotVoxData;

use super::{VoxError, malformed};

/// The length of a chunk's name and its two sizes.
const CHUNK_HEADER: usize = 12;
/// The length of the magic number and the version.
const FILE_HEADER: usize = 8;

pub(super) struct File {
    pub data: DotVoxData,
    /// The id of each of `data.scenes`.
    pub node_ids: Vec<u32>,
    /// The id of each of `data.layers`.
    pub layer_ids: Vec<u32>,
    /// Whether the models are the frames of an animation, as in files older than the scene graph.
    pub is_animation: bool,
}

impl File {
    pub fn parse(bytes: &[u8]) -> Result<Self, VoxError> {
        if !bytes.starts_with(b"VOX ") {
            return Err(VoxError::NotVox);
        }
        let main = Chunk::take(&mut bytes.get(FILE_HEADER..).unwrap_or_default())?;
        if main.name != b"MAIN" {
            return Err(malformed("its first chunk is not MAIN"));
        }

        let mut kept = Vec::new();
        let (mut node_ids, mut layer_ids) = (Vec::new(), Vec::new());
        let (mut sizes, mut models, mut is_animation) = (0, 0, false);
        let mut rest = main.children;
        while !rest.is_empty() {
            let chunk = Chunk::take(&mut rest)?;
            let length = chunk.content.len();
            match chunk.name {
                b"SIZE" if length < 12 => return Err(malformed("a SIZE chunk is too short")),
                b"SIZE" => sizes += 1,
                b"XYZI" if sizes <= models => return Err(malformed("a model has no SIZE chunk")),
                b"XYZI" => models += 1,
                b"RGBA" if length != 1024 => {
                    return Err(malformed("the palette is not 256 colours"));
                }
                b"RGBA" => {}
                b"nTRN" | b"nGRP" | b"nSHP" => node_ids.push(word(chunk.content, 0)?),
                b"LAYR" => layer_ids.push(word(chunk.content, 0)?),
                name => {
                    is_animation |= name == b"PACK";
                    continue;
                }
            }
            write_chunk(&mut kept, chunk.name, chunk.content, &[]);
        }
        if models == 0 {
            return Err(malformed("it has no model"));
        }

        let mut flat = bytes[..FILE_HEADER].to_vec();
        write_chunk(&mut flat, b"MAIN", &[], &kept);
        let data = dot_vox::load_bytes(&flat).map_err(malformed)?;
        if data.models.len() != models {
            return Err(malformed("an XYZI chunk holds fewer voxels than it claims"));
        }
        if data.scenes.len() != node_ids.len() || data.layers.len() != layer_ids.len() {
            return Err(malformed(
                "a scene node or a layer is damaged, or has a name that is not UTF-8",
            ));
        }
        Ok(Self {
            data,
            node_ids,
            layer_ids,
            is_animation,
        })
    }
}

struct Chunk<'a> {
    name: &'a [u8],
    content: &'a [u8],
    children: &'a [u8],
}

impl<'a> Chunk<'a> {
    /// Removes the first chunk from `bytes`.
    fn take(bytes: &mut &'a [u8]) -> Result<Self, VoxError> {
        let mut take = |length: usize| bytes.split_off(..length).ok_or(VoxError::Truncated);
        let header = take(CHUNK_HEADER)?;
        Ok(Self {
            name: &header[..4],
            content: take(word(header, 4)? as usize)?,
            children: take(word(header, 8)? as usize)?,
        })
    }
}

fn write_chunk(file: &mut Vec<u8>, name: &[u8], content: &[u8], children: &[u8]) {
    let sizes = [content, children].map(|part| (part.len() as u32).to_le_bytes());
    for part in [name, sizes.as_flattened(), content, children] {
        file.extend_from_slice(part);
    }
}

fn word(bytes: &[u8], at: usize) -> Result<u32, VoxError> {
    let word = bytes[at..].first_chunk();
    let word = word.ok_or_else(|| malformed("a scene node or a layer has no id"))?;
    Ok(u32::from_le_bytes(*word))
}
