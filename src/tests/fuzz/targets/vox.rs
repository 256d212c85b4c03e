//! Any bytes as a `.vox` file: an error or a sound scene.

#![no_main]

use hecs_spatial::voxel::VoxScene;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check(bytes);
    check(&framed(bytes));
});

fn check(file: &[u8]) {
    match VoxScene::from_bytes(file) {
        Ok(scene) => {
            assert_eq!(scene.voxels.iter().count() as u64, scene.voxels.len());
            assert!(
                scene
                    .voxels
                    .iter()
                    .all(|(at, color)| scene.voxels.get(at) == Some(color))
            );
        }
        Err(error) => assert!(error.to_string().contains("ox")),
    }
}

/// Random bytes seldom get past the chunk sizes, so this wraps them in chunks that add up. A 254
/// ends a chunk, whose first byte picks its type. After that a byte stands for a word, except that
/// a 253 starts a text, up to the next.
fn framed(bytes: &[u8]) -> Vec<u8> {
    const NAMES: [&str; 10] = [
        "SIZE", "XYZI", "nTRN", "nGRP", "nSHP", "LAYR", "RGBA", "MATL", "IMAP", "PACK",
    ];
    let word = |value: usize| (value as u32).to_le_bytes();
    let mut chunks = Vec::new();
    for (&kind, rest) in bytes
        .split(|&byte| byte == 254)
        .filter_map(<[u8]>::split_first)
    {
        let mut content = Vec::new();
        for (number, run) in rest.split(|&byte| byte == 253).enumerate() {
            if number % 2 == 0 {
                content.extend(
                    run.iter()
                        .flat_map(|&byte| i32::from(byte as i8).to_le_bytes()),
                );
            } else {
                content.extend([&word(run.len()), run].concat());
            }
        }
        let name = NAMES[usize::from(kind) % NAMES.len()].as_bytes();
        chunks.extend([name, &word(content.len()), &word(0), &content].concat());
    }
    [*b"VOX ", word(200), *b"MAIN", word(0), word(chunks.len())]
        .into_iter()
        .flatten()
        .chain(chunks)
        .collect()
}
