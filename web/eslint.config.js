import js from "@eslint/js";
import typescript from "typescript-eslint";

export default [{ ignores: ["bmod.mjs"] }, js.configs.recommended, ...typescript.configs.strict];
