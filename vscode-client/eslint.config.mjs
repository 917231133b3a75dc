import typescript from "typescript-eslint";

export default [
  ...typescript.configs.strictTypeChecked,
  ...typescript.configs.stylisticTypeChecked,
  { languageOptions: { parserOptions: { projectService: true } } },
];
