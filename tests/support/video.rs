//! Making and taking apart small videos.

pub fn noise(bytes: usize, seed: u64) -> Vec<u8> {
    let mut samples = vec![0; bytes];
    fastrand::Rng::with_seed(seed).fill(&mut samples);
    samples
}

#[derive(Debug, PartialEq)]
pub struct Y4m {
    /// The header line, after its magic word.
    pub tags: String,
    pub frames: Vec<Vec<u8>>,
}

fn frame_bytes(tags: &str) -> usize {
    let tag = |letter| tags.split(' ').find_map(|tag| tag.strip_prefix(letter));
    let [width, height] = ['W', 'H'].map(|letter| tag(letter).unwrap().parse::<usize>().unwrap());
    let chroma = match tag('C').unwrap_or("420") {
        "mono" => 0,
        "422" => width.div_ceil(2) * height,
        "444" => width * height,
        _ => width.div_ceil(2) * height.div_ceil(2),
    };
    width * height + 2 * chroma
}

impl Y4m {
    pub fn noise(tags: &str, frames: u64) -> Self {
        Self {
            tags: tags.into(),
            frames: (0..frames)
                .map(|seed| noise(frame_bytes(tags), seed))
                .collect(),
        }
    }

    /// Fails unless the bytes are a header and whole frames.
    #[track_caller]
    pub fn parse(bytes: &[u8]) -> Self {
        let (header, body) = bytes.split_at(
            bytes
                .iter()
                .position(|&byte| byte == b'\n')
                .expect("a header")
                + 1,
        );
        let tags = str::from_utf8(header)
            .unwrap()
            .strip_prefix("YUV4MPEG2 ")
            .unwrap()
            .trim();
        let length = b"FRAME\n".len() + frame_bytes(tags);
        assert_eq!(body.len() % length, 0, "a frame is cut off");
        Self {
            tags: tags.into(),
            frames: body
                .chunks(length)
                .map(|frame| frame.strip_prefix(b"FRAME\n").unwrap().into())
                .collect(),
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let frames = self
            .frames
            .iter()
            .flat_map(|frame| b"FRAME\n".iter().chain(frame));
        format!("YUV4MPEG2 {}\n", self.tags)
            .bytes()
            .chain(frames.copied())
            .collect()
    }
}

#[track_caller]
pub fn worst_difference(a: &[u8], b: &[u8]) -> u8 {
    assert_eq!(a.len(), b.len());
    a.iter()
        .zip(b)
        .map(|(a, b)| a.abs_diff(*b))
        .max()
        .expect("there are samples")
}

#[track_caller]
pub fn mean_difference(a: &[u8], b: &[u8]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter()
        .zip(b)
        .map(|(a, b)| f64::from(a.abs_diff(*b)))
        .sum::<f64>()
        / a.len() as f64
}

pub fn mean(levels: &[u8]) -> f64 {
    levels.iter().map(|&level| f64::from(level)).sum::<f64>() / levels.len() as f64
}

/// In decibels.
#[track_caller]
pub fn psnr(a: &[u8], b: &[u8]) -> f64 {
    assert_eq!(a.len(), b.len());
    let squares: f64 = a
        .iter()
        .zip(b)
        .map(|(a, b)| f64::from(a.abs_diff(*b)).powi(2))
        .sum();
    10.0 * (255.0 * 255.0 * a.len() as f64 / squares).log10()
}
