//! Parses a file with dot_vox, and checks what it does not.
//!
//! dot_vox silently drops a chunk that is damaged or cut short, which renumbers those after it.
//! It also discards the ids of nodes and layers, and recurses on nested chunks without limit. So it
//! is given a flat copy of the chunks that matter, and what it returns is counted.

use std::borrow::Cow;

use dot_vox::{DEFAULT_PALETTE, DotVoxData};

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
    /// For each colour index in the file, the one that the editor shows.
    pub shown_indices: [u8; 256],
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
        let mut shown_indices = std::array::from_fn(|index| index as u8);
        let mut rest = main.children;
        while !rest.is_empty() {
            let chunk = Chunk::take(&mut rest)?;
            let (length, mut content) = (chunk.content.len(), Cow::from(chunk.content));
            match chunk.name {
                b"SIZE" if length < 12 => return Err(malformed("a SIZE chunk is too short")),
                b"SIZE" => sizes += 1,
                b"XYZI" if sizes <= models => return Err(malformed("a model has no SIZE chunk")),
                b"XYZI" => models += 1,
                b"RGBA" if length % 4 != 0 => {
                    return Err(malformed("the palette ends in the middle of a colour"));
                }
                b"RGBA" => {
                    let missing = DEFAULT_PALETTE.iter().skip(length / 4);
                    (content.to_mut()).extend(missing.flat_map(<[u8; 4]>::from));
                }
                b"nTRN" | b"nGRP" | b"nSHP" | b"LAYR" => {
                    let is_layer = chunk.name == b"LAYR";
                    let ids = if is_layer {
                        &mut layer_ids
                    } else {
                        &mut node_ids
                    };
                    ids.push(word(chunk.content, 0)?);
                    make_names_ascii(content.to_mut());
                }
                b"IMAP" => {
                    shown_indices = invert_index_map(chunk.content).unwrap_or(shown_indices);
                    continue;
                }
                name => {
                    is_animation |= name == b"PACK";
                    continue;
                }
            }
            write_chunk(&mut kept, chunk.name, &content, &[]);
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
            return Err(malformed("a scene node or a layer is damaged"));
        }
        Ok(Self {
            data,
            node_ids,
            layer_ids,
            is_animation,
            shown_indices,
        })
    }
}

/// Names come in the author's code page, and dot_vox takes only UTF-8. Nothing reads them.
///
/// They are in the dictionary that follows a node's or a layer's id. If that is damaged, this stops
/// early, and leaves the refusal to dot_vox.
fn make_names_ascii(content: &mut [u8]) -> Option<()> {
    let (header, mut rest) = content.split_at_mut_checked(8)?;
    for _ in 0..2 * u64::from(word(header, 4).ok()?) {
        let length = word(rest.split_off_mut(..4)?, 0).ok()?;
        let text = rest.split_off_mut(..length as usize)?;
        (text.iter_mut().filter(|byte| !byte.is_ascii())).for_each(|byte| *byte = b'?');
    }
    Some(())
}

/// An index map lists the file's colour indices in the order in which the editor shows them, from 1.
/// It is none unless it lists each once.
fn invert_index_map(map: &[u8]) -> Option<[u8; 256]> {
    // The format's description has 32-bit entries, and the editor writes bytes.
    let entries = map.iter().step_by(if map.len() == 1024 { 4 } else { 1 });
    let mut shown = [None; 256];
    for (place, &index) in (1..=256_u16).zip(entries) {
        shown[usize::from(index)] = Some(place as u8);
    }
    let mut shown: [u8; 256] = Vec::from_iter(shown.into_iter().flatten())
        .try_into()
        .ok()?;
    // The last place, 256, wraps to 0, which means no voxel. Only the unused index may have it.
    let last = shown.iter().position(|&place| place == 0)?;
    shown.swap(0, last);
    Some(shown)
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
