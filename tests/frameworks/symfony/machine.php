<?php

declare(strict_types=1);

// A machine of replicas_scenario.py.

require __DIR__ . '/autoload.php';

$kernel = new App\Kernel('prod', false);
$kernel->boot();

while (true) {
    $call = ['start' => microtime(true), 'error' => null, 'is_saved' => false];
    $customer = new App\Entity\Customer('Ann');
    try {
        $entities = $kernel->getContainer()->get('doctrine')->getManager();
        $entities->persist($customer);
        $entities->flush();
        $entities->clear();
        $call['is_saved'] = true;
    } catch (Uniflake\UniflakeException $error) {
        $call['error'] = $error->getMessage();
    } catch (Doctrine\DBAL\Exception | Doctrine\ORM\OptimisticLockException | PDOException) {
        // The second is for a commit that was cut off. A failed flush closes the entity manager.
        $kernel->reboot(null);
    }
    file_put_contents(getenv('CALLS'), json_encode($call + ['id' => $customer->getId()]) . "\n", FILE_APPEND);
    usleep(250_000);
}
