//! Seeded repositories, shaped like the public ones: mostly one-file packages, and a long tail.

use fastrand::Rng;

use crate::Repo;

/// Commits `packages` skills, and `other_bytes` of files that belong to none of them.
pub fn skills(seed: u64, packages: usize, other_bytes: usize) -> Repo {
    let mut rng = Rng::with_seed(seed);
    let words: Vec<String> =
        (0..2000).map(|_| (0..rng.usize(2..10)).map(|_| rng.lowercase()).collect()).collect();
    let prose = |rng: &mut Rng, size: usize| {
        let mut text = String::new();
        while text.len() < size {
            // Cubing favours the first words, which makes it compress about as well as prose.
            text += &words[(rng.f64().powi(3) * words.len() as f64) as usize];
            text.push(if rng.u8(..12) == 0 { '\n' } else { ' ' });
        }
        text
    };
    let repo = Repo::default();
    for number in 0..packages {
        let folder = format!("skills/group-{}/skill-{number}", number % 20);
        let size = rng.usize(1000..9000);
        repo.skill(&folder, &prose(&mut rng, size));
        let extra_files = match rng.u8(..100) {
            0 => rng.usize(20..60),
            1..30 => rng.usize(1..9),
            _ => 0,
        };
        for file in 0..extra_files {
            let size = rng.usize(500..16_000);
            repo.file(format!("{folder}/references/{file}.md"), prose(&mut rng, size));
        }
    }
    for file in 0..other_bytes / 30_000 {
        repo.file(format!("src/part-{}/{file}.txt", file % 40), prose(&mut rng, 30_000));
    }
    repo.commit();
    repo.git(&["repack", "-adq"]);
    repo
}
