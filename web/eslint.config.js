import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

const NAMES_STAY_TEXT = "Names from a trace must stay text.";

export default defineConfig(
  js.configs.recommended,
  {
    files: ["src/**/*.{ts,tsx}"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      eqeqeq: "error",
      "no-restricted-syntax": [
        "error",
        {
          selector: "JSXAttribute[name.name='dangerouslySetInnerHTML']",
          message: NAMES_STAY_TEXT,
        },
        {
          selector: "MemberExpression[property.name=/^(innerHTML|outerHTML|insertAdjacentHTML)$/]",
          message: NAMES_STAY_TEXT,
        },
      ],
    },
  },
  {
    files: ["tests/**/*.ts", "tools/**", "*.{js,ts}"],
    extends: [typescript.configs.recommended],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
);
