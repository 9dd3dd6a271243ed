// Rasterizes points as filled circles directly into an ImageData.

/**
 * @param {ImageData} image
 * @param {Float32Array} screenPositions
 * @param {Iterable<number>} indices
 * @param {number} radius In CSS pixels.
 * @param {(index: number) => number} getColour
 */
export function rasterizePoints({ data, width, height }, screenPositions, indices, radius, getColour) {
  const [pixels, pixelRatio] = [new Uint32Array(data.buffer), devicePixelRatio];
  const radiusPx = Math.ceil(radius * pixelRatio);
  const discOffsets = [];
  for (let dy = -radiusPx; dy <= radiusPx; dy++) {
    for (let dx = -radiusPx; dx <= radiusPx; dx++)
      if (Math.hypot(dx, dy) <= radius * pixelRatio + 0.25) discOffsets.push(dy * width + dx);
  }
  for (const index of indices) {
    const x = Math.floor(screenPositions[2 * index] * pixelRatio);
    const y = Math.floor(screenPositions[2 * index + 1] * pixelRatio);
    if (!(x >= radiusPx && y >= radiusPx && x < width - radiusPx && y < height - radiusPx)) continue;
    const colour = getColour(index);
    for (let offsetIndex = 0; offsetIndex < discOffsets.length; offsetIndex++)
      pixels[y * width + x + discOffsets[offsetIndex]] = colour;
  }
}
