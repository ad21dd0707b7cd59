import { chromium } from 'playwright-core';
import which from 'which';

/** Starts the Chromium on PATH, with its background network traffic disabled. */
export async function startBrowser() {
  const names = ['chromium', 'chromium-browser', 'google-chrome'];
  const executablePath = names.map((name) => which.sync(name, { nothrow: true })).find(Boolean);
  if (!executablePath) throw new Error(`None of ${names.join(', ')} is on PATH. Install Chromium.`);
  const offlineFlags = [
    '--disable-quic',
    '--disable-background-networking',
    '--disable-component-update',
    '--disable-sync',
  ];
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--no-first-run', ...offlineFlags] });
}
