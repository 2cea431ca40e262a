<?php

declare(strict_types=1);

// A machine of replicas_scenario.py.

use App\Models\Customer;

$app = require __DIR__ . '/bootstrap/app.php';
$app->make(Illuminate\Contracts\Console\Kernel::class)->bootstrap();

while (true) {
    $call = ['start' => microtime(true), 'error' => null, 'is_saved' => false];
    $customer = new Customer(['name' => 'Ann']);
    try {
        $call['is_saved'] = $customer->save();
    } catch (Uniflake\UniflakeException $error) {
        $call['error'] = $error->getMessage();
    } catch (PDOException) {
        $app->make('db')->purge();
    }
    file_put_contents(getenv('CALLS'), json_encode($call + ['id' => $customer->id]) . "\n", FILE_APPEND);
    usleep(250_000);
}
