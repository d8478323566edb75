// Materials as a scene holds them, and how their values are shown.

import { significant } from "./controls.js";

/** A material is a preset's name, or a preset with some of its values replaced. */
export const spelledOut = (material = "rigid") => (typeof material === "string" ? { preset: material } : material);

function pascals(pressure) {
  const power = Math.min(3, Math.floor(Math.log10(pressure) / 3));
  return `${significant(pressure / 1000 ** power)} ${["", "k", "M", "G"][power]}Pa`;
}

export const VALUES = {
  youngs_modulus: { label: "Stiffness", format: pascals, ends: ["Floppy", "Firm"] },
  poisson_ratio: { label: "Poisson's ratio", ends: ["Squashes like foam", "Bulges"] },
  density: { label: "Density", format: (density) => `${significant(density)} kg/m³`, ends: ["Light", "Heavy"] },
  viscosity: {
    label: "Viscosity",
    format: (viscosity) => `${significant(viscosity)} Pa·s`,
    ends: ["Lively", "Sluggish"],
  },
  friction: { label: "Friction", ends: ["Slippery", "Grippy"] },
  bounce: { label: "Bounce", ends: ["Thuds", "Springs back"] },
  strength: { label: "Strength", ends: ["Gives way", "Holds"] },
};
