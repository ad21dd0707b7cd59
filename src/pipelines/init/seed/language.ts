export interface SeedLanguage {
  title: string;
  /** The command that runs the tests. */
  test: string;
  /** By path in `assets/`. */
  assets(name: string): Record<string, string>;
}
