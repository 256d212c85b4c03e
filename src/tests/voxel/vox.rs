//! `.vox` files, written here chunk by chunk.

use hecs_spatial::voxel::{VoxError, VoxScene};

use super::*;

type Bytes = Vec<u8>;
type Attributes<'a> = &'a [(&'a str, &'a str)];

const NO_LAYER: u32 = u32::MAX;
const HIDDEN: Attributes = &[("_hidden", "1")];

fn words(words: &[u32]) -> Bytes {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn dict(entries: Attributes) -> Bytes {
    let texts = entries.iter().flat_map(|&(key, value)| [key, value]);
    let texts = texts.flat_map(|text| [words(&[text.len() as u32]), text.into()].concat());
    [words(&[entries.len() as u32]), texts.collect()].concat()
}

fn chunk(name: &str, content: &[Bytes], children: &[Bytes]) -> Bytes {
    let (content, children) = (content.concat(), children.concat());
    let sizes = words(&[content.len() as u32, children.len() as u32]);
    [name.into(), sizes, content, children].concat()
}

fn file(version: u32, chunks: &[Bytes]) -> Bytes {
    ["VOX ".into(), words(&[version]), chunk("MAIN", &[], chunks)].concat()
}

fn model(size: [u32; 3], voxels: &[[u8; 4]]) -> Bytes {
    let voxels = [words(&[voxels.len() as u32]), voxels.concat()];
    [
        chunk("SIZE", &[words(&size)], &[]),
        chunk("XYZI", &voxels, &[]),
    ]
    .concat()
}

fn dot(color: u8) -> Bytes {
    model([1; 3], &[[0, 0, 0, color]])
}

fn transform(id: u32, own: Attributes, child: u32, layer: u32, frames: &[Attributes]) -> Bytes {
    let links = words(&[child, u32::MAX, layer, frames.len() as u32]);
    let frames = frames.iter().flat_map(|frame| dict(frame)).collect();
    chunk("nTRN", &[words(&[id]), dict(own), links, frames], &[])
}

fn placed(id: u32, child: u32, frame: Attributes) -> Bytes {
    transform(id, &[], child, NO_LAYER, &[frame])
}

fn group(id: u32, children: &[u32]) -> Bytes {
    chunk(
        "nGRP",
        &[words(&[id, 0, children.len() as u32]), words(children)],
        &[],
    )
}

fn shape(id: u32, model: u32) -> Bytes {
    chunk("nSHP", &[words(&[id, 0, 1, model, 0])], &[])
}

fn layer(id: u32, attributes: Attributes) -> Bytes {
    chunk(
        "LAYR",
        &[words(&[id]), dict(attributes), words(&[u32::MAX])],
        &[],
    )
}

fn voxels(chunks: &[Bytes]) -> Vec<([i32; 3], u8)> {
    let scene = VoxScene::from_bytes(&file(200, chunks)).unwrap();
    let mut voxels: Vec<_> = scene
        .voxels
        .iter()
        .map(|(at, color)| (at.to_array(), color))
        .collect();
    voxels.sort_by_key(|&(at, color)| (color, at));
    voxels
}

fn error(chunks: &[Bytes]) -> String {
    VoxScene::from_bytes(&file(200, chunks))
        .unwrap_err()
        .to_string()
}

#[test]
fn colours_are_the_editors() {
    let ends = model([2, 1, 1], &[[0, 0, 0, 1], [1, 0, 0, 255]]);
    let palette = chunk(
        "RGBA",
        &[(0..=255).flat_map(|i| [i, 2, 3, 255]).collect()],
        &[],
    );
    let unknown = chunk("WHAT", &[vec![1, 2, 3]], &[dot(9)]);
    for version in [150, 200] {
        let colors = |chunks: &[Bytes]| {
            let scene = VoxScene::from_bytes(&file(version, chunks)).unwrap();
            let voxels = sorted(&scene.voxels).into_iter();
            voxels
                .map(|(_, index)| (index, scene.color(index)))
                .collect::<Vec<_>>()
        };
        assert_eq!(
            colors(&[unknown.clone(), ends.clone()]),
            [(1, [255; 4]), (255, [17, 17, 17, 255])]
        );
        assert_eq!(
            colors(&[ends.clone(), palette.clone()]),
            [(1, [0, 2, 3, 255]), (255, [254, 2, 3, 255])]
        );
    }
}

/// The value and colour of voxels with the file's indices 1, 2, 17 and 255.
fn colors_with(chunks: &[Bytes]) -> Vec<(u8, [u8; 4])> {
    let row = [[0, 0, 0, 1], [1, 0, 0, 2], [2, 0, 0, 17], [3, 0, 0, 255]];
    let chunks = [model([4, 1, 1], &row), chunks.concat()];
    let scene = VoxScene::from_bytes(&file(200, &chunks)).unwrap();
    let voxels = sorted(&scene.voxels).into_iter();
    (voxels.map(|(_, index)| (index, scene.color(index)))).collect()
}

/// The red of each colour is its index in the file.
fn palette(colors: usize) -> Bytes {
    let colors = (1..=colors).flat_map(|index| [index as u8, 7, 7, 255]);
    chunk("RGBA", &[colors.collect()], &[])
}

#[test]
fn a_short_palette_ends_in_the_default_colours() {
    let (whole, default) = (colors_with(&[palette(256)]), colors_with(&[]));
    for (colors, given) in [(0, 0), (1, 1), (16, 2), (254, 3), (255, 4), (300, 4)] {
        let expected = [&whole[..given], &default[given..]].concat();
        assert_eq!(colors_with(&[palette(colors)]), expected, "{colors}");
    }
}

#[test]
fn an_index_map_moves_indices_and_keeps_colours() {
    let with_map = |map: Bytes| {
        let colors = colors_with(&[chunk("IMAP", &[map], &[]), palette(256)]);
        let reds: Vec<_> = colors.iter().map(|(_, color)| color[0]).collect();
        assert_eq!(reds, [1, 2, 17, 255]);
        colors.iter().map(|&(index, _)| index).collect::<Vec<_>>()
    };
    let mut map: Bytes = (1..=255).chain([0]).collect();
    assert_eq!(with_map(map.clone()), [1, 2, 17, 255]);
    map[..17].rotate_right(1);
    assert_eq!(with_map(map.clone()), [2, 3, 1, 255]);
    let wide: Vec<_> = map.iter().map(|&index| index.into()).collect();
    assert_eq!(with_map(words(&wide)), [2, 3, 1, 255]);
    // A colour in the last swatch still gets an index, and a damaged map is passed over.
    map.swap(1, 255);
    assert_eq!(with_map(map), [2, 3, 1, 255]);
    assert_eq!(with_map(vec![9; 256]), [1, 2, 17, 255]);
    assert_eq!(with_map(vec![2, 1]), [1, 2, 17, 255]);
}

#[test]
fn names_may_be_in_any_code_page() {
    let named: Attributes = &[("_name", "caf~ ~~")];
    let scene = [
        dot(1),
        chunk("nGRP", &[words(&[0]), dict(named), words(&[2, 1, 2])], &[]),
        transform(1, named, 3, 0, &[&[("_t", "1 0 0")]]),
        transform(2, &[], 3, 1, &[]),
        chunk("nSHP", &[words(&[3]), dict(named), words(&[1, 0, 0])], &[]),
        layer(0, named),
        layer(1, &[named[0], HIDDEN[0]]),
    ];
    let latin = |byte| if byte == b'~' { 0xe9 } else { byte };
    let scene = scene.map(|chunk| chunk.into_iter().map(latin).collect());
    assert_eq!(voxels(&scene), [([1, 0, 0], 1)]);
}

/// An odd and an even model, under a parent that turns x to y, with nodes out of order.
fn turned_scene() -> Vec<Bytes> {
    vec![
        model([3, 3, 1], &[[0, 0, 0, 1], [2, 1, 0, 2]]),
        model([4, 2, 2], &[[0, 0, 0, 3], [3, 1, 1, 4]]),
        shape(30, 0),
        shape(50, 1),
        placed(0, 1, &[("_r", "17"), ("_t", "100 0 0")]),
        group(1, &[2, 4]),
        placed(2, 30, &[("_t", "10 0 0")]),
        placed(4, 50, &[("_r", "68"), ("_t", "0 20 5")]),
        layer(0, &[("_name", "ground")]),
    ]
}

#[test]
fn models_turn_about_their_pivots() {
    assert_eq!(
        voxels(&turned_scene()),
        [
            ([100, 9, 0], 1),
            ([99, 11, 0], 2),
            ([80, -2, 5], 3),
            ([79, 1, 4], 4)
        ]
    );
}

#[test]
fn every_instance_shows_unless_it_or_its_layer_is_hidden() {
    let at = |id, own, layer, place| transform(id, own, 9, layer, &[&[("_t", place)]]);
    let scene = [
        dot(1),
        group(0, &[1, 2, 3, 4, 5]),
        at(1, &[], 0, "1 0 0"),
        at(2, &[], 7, "2 0 0"),
        at(3, HIDDEN, 0, "3 0 0"),
        at(4, &[("_hidden", "0")], NO_LAYER, "4 0 0"),
        transform(5, &[], 6, 7, &[]),
        at(6, &[], 0, "6 0 0"),
        shape(9, 0),
        layer(7, HIDDEN),
        layer(0, &[]),
    ];
    assert_eq!(voxels(&scene), [([1, 0, 0], 1), ([4, 0, 0], 1)]);
}

#[test]
fn an_animation_shows_its_first_frame() {
    let frames: &[Attributes] = &[
        &[("_f", "5"), ("_t", "5 0 0")],
        &[("_f", "0"), ("_t", "1 0 0")],
    ];
    let models = [
        words(&[1, 0, 2, 0]),
        dict(&[("_f", "0")]),
        words(&[1]),
        dict(&[("_f", "3")]),
    ];
    let scene = [
        dot(1),
        dot(2),
        transform(0, &[], 1, 0, frames),
        chunk("nSHP", &models, &[]),
    ];
    assert_eq!(voxels(&scene), [([1, 0, 0], 1)]);
    let pack = chunk("PACK", &[words(&[2])], &[]);
    assert_eq!(voxels(&[pack, dot(1), dot(2)]), [([0, 0, 0], 1)]);
}

#[test]
fn a_bad_file_names_its_fault() {
    let whole = file(200, &turned_scene());
    for length in 4..whole.len() {
        assert!(matches!(
            VoxScene::from_bytes(&whole[..length]),
            Err(VoxError::Truncated)
        ));
    }
    assert!(matches!(
        VoxScene::load("Cargo.toml"),
        Err(VoxError::NotVox)
    ));
    assert!(
        VoxScene::load("absent.vox")
            .unwrap_err()
            .to_string()
            .contains("absent.vox")
    );

    let size = chunk("SIZE", &[words(&[1; 3])], &[]);
    let faults = [
        (
            vec![placed(0, 1, &[]), group(1, &[2]), placed(2, 1, &[])],
            "cycle through node 1",
        ),
        (vec![placed(0, 8, &[])], "node 8 is missing"),
        (vec![shape(0, 3)], "model 3 is missing"),
        (vec![shape(0, 0), shape(0, 0)], "same id"),
        (
            vec![placed(0, 1, &[("_r", "3")]), shape(1, 0)],
            "not a rotation",
        ),
        (
            vec![placed(0, 1, &[("_t", "1 2")]), shape(1, 0)],
            "not a translation",
        ),
        (
            vec![placed(0, 1, &[("_t", "2147483647 0 0")]), shape(1, 0)],
            "524287",
        ),
        (
            vec![chunk("nGRP", &[words(&[0, 0, u32::MAX])], &[])],
            "damaged",
        ),
        (
            vec![size, chunk("XYZI", &[words(&[u32::MAX])], &[])],
            "fewer voxels",
        ),
        (vec![chunk("XYZI", &[words(&[0])], &[])], "no SIZE"),
        (vec![chunk("RGBA", &[vec![0; 5]], &[])], "palette"),
        (vec![dot(1)[..30].into()], "truncated"),
    ];
    for (chunks, cause) in faults {
        let message = error(&[dot(1), chunks.concat()]);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_scene_that_expands_past_a_limit_is_refused() {
    let doubling = |times| {
        let mut chunks = vec![model([1; 3], &[[0, 0, 0, 1]; 4096]), shape(times, 0)];
        chunks.extend((0..times).map(|id| group(id, &[id + 1, id + 1])));
        error(&chunks)
    };
    assert!(doubling(16).contains(&VoxScene::MAX_VOXELS.to_string()));
    assert!(doubling(200).contains(&VoxScene::MAX_NODES.to_string()));
}

#[test]
fn deep_nesting_overflows_no_stack() {
    const DEPTH: u32 = 50_000;
    let header = |depth| ["NEST".into(), words(&[0, 12 * depth])].concat();
    let mut chunks: Vec<_> = (0..DEPTH).rev().map(header).collect();
    chunks.extend((0..DEPTH).map(|id| placed(id, id + 1, &[("_t", "1 0 0")])));
    chunks.extend([dot(1), shape(DEPTH, 0)]);
    assert_eq!(voxels(&chunks), [([DEPTH as i32, 0, 0], 1)]);
}

#[test]
fn random_damage_gives_an_error_or_no_more_voxels_than_the_file_holds() {
    let whole = file(200, &turned_scene());
    for mut rng in seeds(5000) {
        let mut bytes = whole.clone();
        for _ in 0..rng.u8(1..4) {
            let choices = [0, 1, 2, 4, 127, 255, b'-', b'9', rng.u8(..)];
            bytes[rng.usize(..whole.len())] = pick(&mut rng, &choices);
        }
        match VoxScene::from_bytes(&bytes) {
            Ok(scene) => assert!(scene.voxels.len() <= 4),
            Err(error) => assert!(error.to_string().contains("ox")),
        }
    }
}
